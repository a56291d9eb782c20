# Prometheus alert rules. They expect the scrape job to be named canal.
groups:
  - name: canal-server
    rules:
      - alert: CanalServerDown
        expr: up{job="canal"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: Start the server, and read its log for why it stopped.

      - alert: CanalHalted
        expr: canal_state{state="halted"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.destination }} has halted"
          description: "It delivers nothing more until an operator acts. Run canal-server status on {{ $labels.instance }} for the cause and the remedy."

      # The two states are added up, as a destination may go back and forth between them.
      - alert: CanalRetrying
        expr: sum without (state) (canal_state{state=~"retrying|connecting"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} has been retrying for five minutes"
          description: "Its source, broker, ZooKeeper or disk has a fault. Run canal-server status on {{ $labels.instance }} for the cause."

      - alert: CanalLagging
        expr: canal_lag_seconds > 60 unless ignoring (state) canal_state{state="paused"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} is {{ $value | humanizeDuration }} behind"
          description: A consumer is slow or gone. It must catch up before the source purges its binlog.

      - alert: CanalLeftPaused
        expr: canal_state{state="paused"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} has been paused for an hour"
          description: Run canal-server resume before the source purges its binlog.

      - alert: CanalNoActiveServer
        expr: min by (job, destination) (canal_state{state="standby"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Every server stands by for {{ $labels.destination }}"
          description: No server that Prometheus scrapes is active for it. Check ZooKeeper, and whether another server holds it.
