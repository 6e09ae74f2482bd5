# For `promtool test rules`.
rule_files:
  - ../../examples/alerts.yml
evaluation_interval: 1m
tests:
  - name: a large cause that lasts fires; a small one, a brief one and a dead run's do not
    interval: 1m
    input_series:
      - series: heap_buddy_cause_growth_bytes{instance="a", log="x", type="Receipt", site="Pay"}
        values: 104857600x60
      - series: heap_buddy_cause_growth_bytes{instance="a", log="x", type="Small", site="Pay"}
        values: 1048576x60
      - series: heap_buddy_cause_growth_bytes{instance="a", log="x", type="Brief", site="Pay"}
        values: 104857600x20 stale
      - series: heap_buddy_recording{instance="a", log="x"}
        values: 1x60
      - series: heap_buddy_cause_growth_bytes{instance="a", log="dead", type="Old", site="Pay"}
        values: 104857600x60
      - series: heap_buddy_recording{instance="a", log="dead"}
        values: 0x60
    alert_rule_test:
      - eval_time: 25m
        alertname: MonoMemoryLeak
        exp_alerts: []
      - eval_time: 35m
        alertname: MonoMemoryLeak
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, log: x, type: Receipt, site: Pay}
            exp_annotations:
              summary: Receipt has grown by 100MiB, from Pay
              description: Run 'heap-buddy leaks x' on a.
      - eval_time: 35m
        alertname: MonoNotRecorded
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, log: dead}
            exp_annotations:
              summary: No process is writing dead on a

  - name: one cause on two machines fires once, and a library's does not
    interval: 1m
    input_series:
      - series: heap_buddy_cause_growth_bytes{instance="a", log="x", id="1", owner="own"}
        values: 9000x130
      - series: heap_buddy_cause_growth_bytes{instance="b", log="x", id="1", owner="own"}
        values: 9000x130
      - series: heap_buddy_cause_growth_bytes{instance="b", log="x", id="2", owner="library"}
        values: 9000x130
      - series: heap_buddy_recording{instance="a", log="x"}
        values: 1x130
      - series: heap_buddy_recording{instance="b", log="x"}
        values: 1x130
    alert_rule_test:
      - eval_time: 125m
        alertname: MonoLeakInOwnCode
        exp_alerts:
          - exp_labels: {severity: warning, id: "1"}
            exp_annotations:
              summary: Cause 1 is growing in 2 processes

  - name: a file that is no longer rewritten fires
    interval: 1m
    input_series:
      - series: node_textfile_mtime_seconds{file="heap-buddy-old.prom"}
        values: 0x60
      - series: node_textfile_mtime_seconds{file="heap-buddy-new.prom"}
        values: 0+60x60
    alert_rule_test:
      - eval_time: 20m
        alertname: MonoMetricsStale
        exp_alerts:
          - exp_labels: {severity: warning, file: heap-buddy-old.prom}
            exp_annotations:
              summary: "'heap-buddy export' no longer rewrites heap-buddy-old.prom"
