# Example rules for Scheduler Insight's /metrics. Fit the limits and severities to your site.
groups:
  - name: scheduler-insight
    rules:
      - alert: SchedulerInsightDown
        expr: up{job="scheduler-insight"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, so it may be sending no alerts."

      - alert: ClusterNotRead
        expr: |
          scheduler_insight_poll_up == 0
          unless on (instance, cluster) scheduler_insight_cluster_paused == 1
          unless on (instance, cluster) scheduler_insight_cluster_info{recording="true"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }} is not being read."

      - alert: PollsFallBehind
        expr: scheduler_insight_poll_duration_seconds > scheduler_insight_poll_interval_seconds
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A poll of {{ $labels.cluster }} takes longer than its interval."

      - alert: SuspectNode
        expr: scheduler_insight_suspect_node == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} of {{ $labels.cluster }} fails unrelated users' jobs."

      - alert: ManyApplicationsWait
        expr: scheduler_insight_waiting_applications{cause!~"held|not-asking"} > 100
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} applications wait in {{ $labels.queue }} of {{ $labels.cluster }}: {{ $labels.cause }}."

      - alert: ApplicationsCannotStart
        expr: scheduler_insight_unacknowledged_problems{kind="never-starts"} > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.cluster }} has applications that waiting will not help."

      - alert: TenantStarved
        expr: scheduler_insight_entitled_share_ratio - scheduler_insight_dominant_share_ratio > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.tenant }} of {{ $labels.cluster }} lacks {{ $value | humanizePercentage }} of the cluster that it is entitled to."

      - alert: AccountsDisagree
        expr: scheduler_insight_discrepancies > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The scheduler's accounts on {{ $labels.cluster }} do not add up."

      - alert: AlertsNotDelivered
        expr: scheduler_insight_undelivered_messages > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Messages do not reach {{ $labels.destination }}."
