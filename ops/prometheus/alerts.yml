# docs/runbook.md has an entry for each alert. `feedwright_problems` is the judgement that `doctor` shows.
groups:
  - name: feedwright
    rules:
      - alert: FeedwrightStalled
        expr: feedwright_problems{effect="stalled", cause!~"redis|beat"} > 0
        for: 15s
        keep_firing_for: 1m
        labels: {severity: page}
        annotations:
          summary: "Feeds are not being checked. The cause: {{ $labels.cause }}."

      - alert: FeedwrightBehind
        expr: feedwright_lag_seconds and on () feedwright_problems{cause=~"lag|no_progress"} > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: A due feed has waited {{ $value | humanizeDuration }}.

      - alert: FeedwrightDown
        expr: up{job="feedwright"} == 0 or absent(up{job="feedwright"})
        for: 1m
        labels: {severity: page}
        annotations:
          summary: The web process or the database does not answer.

      - alert: FeedwrightRedisDown
        expr: feedwright_problems{cause="redis"} > 0
        for: 45s
        labels: {severity: page}
        annotations:
          summary: Redis does not answer, so nothing is dispatched.

      - alert: FeedwrightBeatSilent
        expr: feedwright_problems{effect="stalled", cause="beat"} > 0
        for: 45s
        labels: {severity: page}
        annotations:
          summary: Beat has stopped dispatching.

      # Kept firing, because a resting worker tries real checks again every minute.
      - alert: FeedwrightEgressDown
        expr: feedwright_problems{effect="warning", egress!="", cause!="blocked"} > 0
        for: 30s
        keep_firing_for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "Egress {{ $labels.egress }} lacks a working worker. The cause: {{ $labels.cause }}."

      - alert: FeedwrightEgressBlocked
        expr: feedwright_problems{cause="blocked"} > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Sites refuse over 20% of the attempts from egress {{ $labels.egress }}.

      - alert: FeedwrightLeftPaused
        expr: feedwright_pauses{scope="everything"} > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: The whole crawl has been paused for an hour.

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

      - alert: FeedwrightJobsBehind
        expr: max by (instance) (feedwright_job_lag_seconds) and on (instance) feedwright_problems{cause="jobs"} > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: A job has waited {{ $value | humanizeDuration }} to start.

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
