"""Which part of a web page is its article.

Trafilatura says which sentences belong to the article (`prose`). Its own output is not used, because it drops
formulas, footnotes, players and most attributes. Instead, the element that holds those sentences is cut
from the publisher's markup (`body`), and what the site put in between them is removed (`boilerplate`).

`strip` finds a post that is one picture, and `stand_ins` the pages that are no article at all.
"""
