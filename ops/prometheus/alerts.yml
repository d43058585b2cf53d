# docs/runbook.md has an entry for each alert.
groups:
  - name: feedwright
    rules:
      - alert: FeedwrightBehind
        expr: feedwright_lag_seconds > 300
        for: 10m
        labels: {severity: page}
        annotations:
          summary: A due feed has waited {{ $value | humanizeDuration }} for a worker.

      # Lag misses this: it starts again each time that workers take a host and hand it back.
      - alert: FeedwrightStalled
        expr: |
          max by (instance) (min_over_time(feedwright_due_feeds[10m])) >= 10
            and sum by (instance) (increase(feedwright_checks_total[10m])) == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Feeds are due, and none is being checked.

      - alert: FeedwrightDown
        expr: up{job="feedwright"} == 0 or absent(up{job="feedwright"})
        for: 3m
        labels: {severity: page}
        annotations:
          summary: The web process or the database does not answer.

      - alert: FeedwrightRedisDown
        expr: feedwright_redis_up == 0
        for: 3m
        labels: {severity: page}
        annotations:
          summary: Redis does not answer, so nothing is dispatched.

      - alert: FeedwrightBeatSilent
        expr: feedwright_tick_age_seconds > 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Beat has stopped dispatching.

      # Averaged, because a resting worker tries real checks again every minute.
      - alert: FeedwrightEgressDown
        expr: avg_over_time((feedwright_workers - feedwright_resting_workers == bool 0)[5m:30s]) > 0.5
        for: 3m
        labels: {severity: ticket}
        annotations:
          summary: Egress {{ $labels.egress }} has no worker that can reach the web.

      - alert: FeedwrightEgressBlocked
        expr: |
          sum by (instance, egress) (increase(feedwright_checks_total{outcome=~"forbidden|challenge|throttled"}[15m]))
            / (sum by (instance, egress) (increase(feedwright_checks_total[15m])) >= 100) > 0.2
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Sites refuse {{ $value | humanizePercentage }} of the attempts from egress {{ $labels.egress }}.

      - alert: FeedwrightChecksFailing
        expr: |
          sum by (instance) (increase(feedwright_checks_total{outcome!~"ok|not_modified"}[15m]))
            / (sum by (instance) (increase(feedwright_checks_total[15m])) >= 100) > 0.5
        for: 15m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of attempts fail."

      - alert: FeedwrightHostBacklog
        expr: feedwright_budget_wait_seconds > 6 * 3600
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: A feed has waited {{ $value | humanizeDuration }} for its host's budget.

      - alert: FeedwrightWebSubUnverified
        expr: |
          sum by (instance) (feedwright_websub_subscriptions{state="unverified"})
            / (sum by (instance) (feedwright_websub_subscriptions) >= 10) > 0.5
        for: 2h
        labels: {severity: ticket}
        annotations:
          summary: Hubs have not verified {{ $value | humanizePercentage }} of the subscriptions.

      - alert: FeedwrightWebhookBehind
        expr: feedwright_webhook_lag_seconds > 900
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: An event has waited {{ $value | humanizeDuration }} for a webhook.

      - alert: FeedwrightWebhookDisabled
        expr: feedwright_webhooks{state="disabled"} > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: A webhook is disabled, and is sent no events.
