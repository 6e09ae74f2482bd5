# Alert rules for the metrics of `heap-buddy export --format prometheus`.
groups:
  - name: heap-buddy
    rules:
      # A cache that is still filling looks like a leak, so the cause must be large and last.
      - alert: MonoMemoryLeak
        expr: >
          heap_buddy_cause_growth_bytes > 64 * 1024 * 1024
          and on (instance, log) heap_buddy_recording == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.type }} has grown by {{ $value | humanize1024 }}B, from {{ $labels.site }}
          description: Run 'heap-buddy leaks {{ $labels.log }}' on {{ $labels.instance }}.

      # A cause has the same id on every machine, so this fires once for a fleet. Leave out the
      # causes that you know of with a matcher such as id!~"9f3a1c07be42|5d20e6a41c88".
      - alert: MonoLeakInOwnCode
        expr: >
          count by (id) (heap_buddy_cause_growth_bytes{owner="own"}
          and on (instance, log) heap_buddy_recording == 1)
        for: 2h
        labels:
          severity: warning
        annotations:
          summary: Cause {{ $labels.id }} is growing in {{ $value }} processes

      # Without a recording, the silence of the rule above means nothing.
      - alert: MonoNotRecorded
        expr: heap_buddy_recording == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No process is writing {{ $labels.log }} on {{ $labels.instance }}

      # node_exporter serves the last file for ever.
      - alert: MonoMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*heap-buddy.*"} > 15 * 60
        labels:
          severity: warning
        annotations:
          summary: "'heap-buddy export' no longer rewrites {{ $labels.file }}"
