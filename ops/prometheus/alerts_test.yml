# promtool test rules ops/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy cluster, with a burst of lag and a restart, raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="feedwright"}', values: 1x20 0 1x160}
      - {series: feedwright_lag_seconds, values: 2x20 400x5 2x160}
      - {series: 'feedwright_problems{effect="stalled",cause="beat"}', values: _x20 1 stale}
      - {series: 'feedwright_problems{effect="idle",cause="no_crawler"}', values: 1x180}
      - {series: feedwright_budget_wait_seconds, values: 3600x180}
      - {series: 'feedwright_checks_total{egress="a",outcome="not_modified"}', values: 0+90x180}
      - {series: 'feedwright_checks_total{egress="a",outcome="forbidden"}', values: 0+10x180}
      # Too few attempts to judge by.
      - {series: 'feedwright_checks_total{egress="b",outcome="forbidden"}', values: 0+1x180}
      - {series: 'feedwright_websub_subscriptions{state="verified"}', values: 80x180}
      - {series: 'feedwright_websub_subscriptions{state="unverified"}', values: 20x180}
      # During a pause, jobs wait and that is no problem.
      - {series: 'feedwright_job_lag_seconds{kind="ask_hub"}', values: 900x180}
      - {series: feedwright_webhook_lag_seconds, values: 5x180}
      - {series: 'feedwright_webhooks{state="disabled"}', values: 0x180}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[3h])', eval_time: 3h, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="feedwright"}', values: 0x180}
      - {series: feedwright_lag_seconds, values: 600x180}
      - {series: 'feedwright_problems{effect="behind",cause="lag",egress="a"}', values: 1x180}
      - {series: 'feedwright_problems{effect="stalled",cause="redis"}', values: 1x180}
      - {series: 'feedwright_problems{effect="stalled",cause="beat"}', values: 1x180}
      - {series: 'feedwright_problems{effect="stalled",cause="database",egress="c"}', values: 1x180}
      - {series: 'feedwright_problems{effect="warning",cause="network",egress="a"}', values: 1x180}
      - {series: 'feedwright_problems{effect="warning",cause="no_workers",egress="b"}', values: 1x180}
      - {series: 'feedwright_problems{effect="warning",cause="blocked",egress="a"}', values: 1x180}
      - {series: 'feedwright_pauses{scope="everything"}', values: 1x180}
      - {series: feedwright_budget_wait_seconds, values: 25200x180}
      - {series: 'feedwright_checks_total{egress="a",outcome="ok"}', values: 0+40x180}
      - {series: 'feedwright_checks_total{egress="a",outcome="challenge"}', values: 0+30x180}
      - {series: 'feedwright_checks_total{egress="a",outcome="dns"}', values: 0+30x180}
      - {series: 'feedwright_websub_subscriptions{state="verified"}', values: 10x180}
      - {series: 'feedwright_websub_subscriptions{state="unverified"}', values: 90x180}
      - {series: 'feedwright_job_lag_seconds{kind="ask_hub"}', values: 900x180}
      - {series: 'feedwright_problems{effect="warning",cause="jobs"}', values: 1x180}
      - {series: feedwright_webhook_lag_seconds, values: 1200x180}
      - {series: 'feedwright_webhooks{state="disabled"}', values: 1x180}
    promql_expr_test:
      - expr: count by (alertname, egress) (ALERTS{alertstate="firing"})
        eval_time: 3h
        exp_samples:
          - {labels: '{alertname="FeedwrightBehind"}', value: 1}
          - {labels: '{alertname="FeedwrightStalled",egress="c"}', value: 1}
          - {labels: '{alertname="FeedwrightLeftPaused"}', value: 1}
          - {labels: '{alertname="FeedwrightDown"}', value: 1}
          - {labels: '{alertname="FeedwrightRedisDown"}', value: 1}
          - {labels: '{alertname="FeedwrightBeatSilent"}', value: 1}
          - {labels: '{alertname="FeedwrightEgressDown",egress="a"}', value: 1}
          - {labels: '{alertname="FeedwrightEgressDown",egress="b"}', value: 1}
          - {labels: '{alertname="FeedwrightEgressBlocked",egress="a"}', value: 1}
          - {labels: '{alertname="FeedwrightChecksFailing"}', value: 1}
          - {labels: '{alertname="FeedwrightHostBacklog"}', value: 1}
          - {labels: '{alertname="FeedwrightJobsBehind"}', value: 1}
          - {labels: '{alertname="FeedwrightWebSubUnverified"}', value: 1}
          - {labels: '{alertname="FeedwrightWebhookBehind"}', value: 1}
          - {labels: '{alertname="FeedwrightWebhookDisabled"}', value: 1}
    alert_rule_test:
      - {alertname: FeedwrightBehind, eval_time: 9m, exp_alerts: []}
      - alertname: FeedwrightBehind
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: A due feed has waited 10m 0s.}
      - alertname: FeedwrightEgressBlocked
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: ticket, effect: warning, cause: blocked, egress: a}
            exp_annotations: {summary: Sites refuse over 20% of the attempts from egress a.}

  - name: a lost network goes on paging, though each minute's new try ends the rest for a moment
    interval: 1m
    input_series:
      - {series: 'up{job="feedwright"}', values: 1x10}
      - {series: 'feedwright_problems{effect="stalled",cause="network",egress="a"}', values: 1 1 1 stale 1 1}
    alert_rule_test:
      - alertname: FeedwrightStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: page, effect: stalled, cause: network, egress: a}
            exp_annotations: {summary: "Feeds are not being checked. The cause: network."}

  - name: a target that was never configured counts as down
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="FeedwrightDown"}', value: 1}]
