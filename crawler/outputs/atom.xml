<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:media="http://search.yahoo.com/mrss/" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"{% if heading.language %} xml:lang="{{ heading.language }}"{% endif %}>
<id>urn:feedwright:output:{{ output.id }}</id>
<title>{{ heading.title }}</title>
<updated>{{ updated_at }}</updated>
<generator>Feedwright</generator>
{% if heading.site_url %}
<link rel="alternate" href="{{ heading.site_url }}"/>
{% endif %}
{% if heading.description %}
<subtitle>{{ heading.description }}</subtitle>
{% endif %}
{% if heading.image %}
<logo>{{ heading.image }}</logo>
{% endif %}
{% for post in posts %}
{% set entry = post.entry %}
<entry>
  <id>{{ post.id }}</id>
  <title>{{ entry["title"] or "" }}</title>
  <link rel="alternate" href="{{ post.url }}"/>
  <published>{{ post.published_at }}</published>
  <updated>{{ post.updated_at }}</updated>
  {% for author in entry["authors"] %}
  <author><name>{{ author["name"] or author["email"] or author["url"] }}</name>{% if author["url"] %}<uri>{{ author["url"] }}</uri>{% endif %}</author>
  {% else %}
  {# Atom requires an author. #}
  <author><name>{{ post.source_title }}</name></author>
  {% endfor %}
  {% for category in entry["categories"] %}
  <category term="{{ category }}"/>
  {% endfor %}
  {% for file in entry["enclosures"] %}
  <link rel="enclosure" href="{{ file["url"] }}"{% if file["type"] %} type="{{ file["type"] }}"{% endif %}{% if file["length"] %} length="{{ file["length"] }}"{% endif %}/>
  {% endfor %}
  {% if entry["podcast"] and entry["podcast"]["duration_seconds"] %}
  <itunes:duration>{{ entry["podcast"]["duration_seconds"] }}</itunes:duration>
  {% endif %}
  {# Readers show a thumbnail beside the text, so a picture that is in the text would appear twice. #}
  {% if entry["image"] and "<img" not in (entry["content_html"] or "") %}
  <media:thumbnail url="{{ entry["image"] }}"/>
  {% endif %}
  {% if entry["summary_html"] %}
  <summary type="html">{{ entry["summary_html"] }}</summary>
  {% endif %}
  {% if entry["content_html"] %}
  <content type="html">{{ entry["content_html"] }}</content>
  {% endif %}
  {% if output.reader %}
  <source><title>{{ post.source_title }}</title><link rel="alternate" href="{{ entry["source"]["url"] }}"/></source>
  {% endif %}
</entry>
{% endfor %}
</feed>
