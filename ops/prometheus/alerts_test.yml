# promtool test rules ops/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy cluster, with a burst of lag and a restart, raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="feedwright"}', values: 1x20 0 1x160}
      - {series: feedwright_lag_seconds, values: 2x20 400x5 2x160}
      - {series: feedwright_due_feeds, values: 50x180}
      - {series: feedwright_redis_up, values: 1x180}
      - {series: feedwright_tick_age_seconds, values: 1x20 +Inf 1x160}
      - {series: feedwright_budget_wait_seconds, values: 3600x180}
      - {series: 'feedwright_workers{egress="a"}', values: 2x180}
      - {series: 'feedwright_resting_workers{egress="a"}', values: 1x180}
      - {series: 'feedwright_checks_total{egress="a",outcome="not_modified"}', values: 0+90x180}
      - {series: 'feedwright_checks_total{egress="a",outcome="forbidden"}', values: 0+10x180}
      # Too few attempts to judge by.
      - {series: 'feedwright_checks_total{egress="b",outcome="forbidden"}', values: 0+1x180}
      - {series: 'feedwright_websub_subscriptions{state="verified"}', values: 80x180}
      - {series: 'feedwright_websub_subscriptions{state="unverified"}', values: 20x180}
      - {series: feedwright_webhook_lag_seconds, values: 5x180}
      - {series: 'feedwright_webhooks{state="disabled"}', values: 0x180}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[3h])', eval_time: 3h, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="feedwright"}', values: 0x180}
      - {series: feedwright_lag_seconds, values: 600x180}
      - {series: feedwright_redis_up, values: 0x180}
      - {series: feedwright_tick_age_seconds, values: 0+60x180}
      - {series: feedwright_budget_wait_seconds, values: 25200x180}
      - {series: 'feedwright_workers{egress="a"}', values: 2x180}
      - {series: 'feedwright_resting_workers{egress="a"}', values: 2x180}
      - {series: 'feedwright_workers{egress="b"}', values: 0x180}
      - {series: 'feedwright_resting_workers{egress="b"}', values: 0x180}
      - {series: 'feedwright_checks_total{egress="a",outcome="ok"}', values: 0+40x180}
      - {series: 'feedwright_checks_total{egress="a",outcome="challenge"}', values: 0+30x180}
      - {series: 'feedwright_checks_total{egress="a",outcome="dns"}', values: 0+30x180}
      - {series: 'feedwright_websub_subscriptions{state="verified"}', values: 10x180}
      - {series: 'feedwright_websub_subscriptions{state="unverified"}', values: 90x180}
      - {series: feedwright_webhook_lag_seconds, values: 1200x180}
      - {series: 'feedwright_webhooks{state="disabled"}', values: 1x180}
    promql_expr_test:
      - expr: count by (alertname, egress) (ALERTS{alertstate="firing"})
        eval_time: 3h
        exp_samples:
          - {labels: '{alertname="FeedwrightBehind"}', value: 1}
          - {labels: '{alertname="FeedwrightDown"}', value: 1}
          - {labels: '{alertname="FeedwrightRedisDown"}', value: 1}
          - {labels: '{alertname="FeedwrightBeatSilent"}', value: 1}
          - {labels: '{alertname="FeedwrightEgressDown",egress="a"}', value: 1}
          - {labels: '{alertname="FeedwrightEgressDown",egress="b"}', value: 1}
          - {labels: '{alertname="FeedwrightEgressBlocked",egress="a"}', value: 1}
          - {labels: '{alertname="FeedwrightChecksFailing"}', value: 1}
          - {labels: '{alertname="FeedwrightHostBacklog"}', value: 1}
          - {labels: '{alertname="FeedwrightWebSubUnverified"}', value: 1}
          - {labels: '{alertname="FeedwrightWebhookBehind"}', value: 1}
          - {labels: '{alertname="FeedwrightWebhookDisabled"}', value: 1}
    alert_rule_test:
      - {alertname: FeedwrightBehind, eval_time: 9m, exp_alerts: []}
      - alertname: FeedwrightBehind
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: A due feed has waited 10m 0s for a worker.}
      - alertname: FeedwrightEgressBlocked
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: ticket, egress: a}
            exp_annotations: {summary: Sites refuse 30% of the attempts from egress a.}

  - name: a lost network pages, though each minute's new try ends the rest and resets the lag
    interval: 1m
    input_series:
      - {series: 'up{job="feedwright"}', values: 1x23}
      - {series: feedwright_lag_seconds, values: 40x23}
      - {series: feedwright_due_feeds, values: 200x23}
      - {series: 'feedwright_checks_total{egress="a",outcome="ok"}', values: 5000x23}
      - {series: 'feedwright_workers{egress="a"}', values: 1x23}
      - {series: 'feedwright_resting_workers{egress="a"}', values: 0 1 1 1 0 1 1 1 0 1 1 1 0 1 1 1 0 1 1 1 0 1 1 1}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 23m
        exp_samples:
          - {labels: '{alertname="FeedwrightStalled"}', value: 1}
          - {labels: '{alertname="FeedwrightEgressDown"}', value: 1}

  - name: a quiet installation, with a few feeds behind a paused host, has not stalled
    interval: 1m
    input_series:
      - {series: 'up{job="feedwright"}', values: 1x60}
      - {series: feedwright_due_feeds, values: 3x60}
      - {series: 'feedwright_checks_total{egress="a",outcome="ok"}', values: 50x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 1h, exp_samples: []}

  - name: a target that was never configured counts as down
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="FeedwrightDown"}', value: 1}]
