groups:
  - name: kerntune
    rules:
      - alert: KerntuneDrift
        expr: kerntune_drift == 1
        for: 1h
        annotations:
          summary: "{{ $labels.host }} lacks a setting that it owns. Run kerntune status."
      - alert: KerntuneHostNotChecked
        expr: kerntune_host_checked == 0
        for: 1h
        annotations:
          summary: "{{ $labels.host }} cannot be read, so nobody knows whether it has drifted."
      - alert: KerntuneNeedsAttention
        expr: >-
          kerntune_trial_failed == 1 or kerntune_replay_failed == 1 or kerntune_left_drained == 1
          or kerntune_unowned_lines == 1 or kerntune_orphaned_settings > 0
        for: 1h
        annotations:
          summary: "{{ $labels.host }} has a failed trial or replay, orphans, or is still drained. Run kerntune status."
      - alert: KerntuneCheckStopped
        expr: time() - kerntune_last_check_timestamp_seconds > 3600 or absent(kerntune_last_check_timestamp_seconds)
        for: 15m
        annotations:
          summary: The tuning status has not been written for an hour.
