# Prometheus alert rules for the metrics of Flink's Prometheus reporter. See docs/metrics.md.
groups:
  - name: chsink
    rules:
      - alert: ChsinkInsertStalled
        # The job fails after sink.retry-timeout, which is 5 minutes by default.
        expr: |
          max by (job_name, operator_name, operator_id) (
            flink_taskmanager_job_task_operator_oldestUnacknowledgedBatchMs
          ) / 1000 > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }}: ClickHouse has not acknowledged a batch for {{ humanizeDuration $value }}"
          description: The TaskManager log has the error that is being retried.

      - alert: ChsinkJobRestarting
        # A permanent error removes the sink's metrics, so this reads the JobManager's.
        expr: |
          max by (job_name) (increase(flink_jobmanager_job_numRestarts[15m])) > 2
          and on (job_name) present_over_time(flink_taskmanager_job_task_operator_degradedTables[1d])
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }}: the job has restarted more than twice in 15 minutes"
          description: The job's exception history has the cause, which need not be the sink.

      - alert: ChsinkExactlyOnceDegraded
        expr: |
          max by (job_name, operator_name, operator_id) (
            flink_taskmanager_job_task_operator_degradedTables
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }}: {{ $value }} table(s) no longer meet the exactly-once requirements"
          description: A retry or a restore can duplicate rows. The TaskManager log has the cause and the fix.

      - alert: ChsinkCommitStalled
        # By job, because the Commit operator counts the records when it is not chained to its writer.
        expr: |
          sum by (job_name) (flink_taskmanager_job_task_operator_commitBacklog) > 0
          and sum by (job_name) (rate(flink_taskmanager_job_task_operator_numRecordSend[5m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }}: {{ $value }} staged batch(es) are not being committed"
          description: Staged rows become visible only after a checkpoint completes. Check the job's checkpoints.

      # Each restart of a task creates new series, and increase() ignores the first value of a series.
      # The `unless` operand of the next two rules selects series that start above zero.
      - alert: ChsinkRecordsDropped
        expr: |
          sum by (job_name, operator_name, operator_id) (
            (flink_taskmanager_job_task_operator_numOfDroppedRecords
              unless flink_taskmanager_job_task_operator_numOfDroppedRecords offset 10m)
            or increase(flink_taskmanager_job_task_operator_numOfDroppedRecords[10m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }}: about {{ humanize $value }} bad row(s) in 10 minutes"
          description: They were skipped or dead-lettered, as sink.on-error specifies.

      - alert: ChsinkPossibleDuplicates
        expr: |
          sum by (job_name, operator_name, operator_id) (
            (flink_taskmanager_job_task_operator_numPossibleDuplicates
              unless flink_taskmanager_job_task_operator_numPossibleDuplicates offset 10m)
            or increase(flink_taskmanager_job_task_operator_numPossibleDuplicates[10m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }}: about {{ humanize $value }} row(s) may have been stored twice"
          description: The TaskManager log has the query ids of the earlier attempts.

      - alert: ChsinkRetryRatioHigh
        expr: |
          sum by (job_name, operator_name, operator_id) (rate(flink_taskmanager_job_task_operator_totalBatchRetries[5m]))
          / sum by (job_name, operator_name, operator_id) (rate(flink_taskmanager_job_task_operator_numRequestSubmitted[5m]))
          > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }}: {{ humanizePercentage $value }} of the inserts are retries"
          description: The TaskManager log has the errors. Too many parts and the server's memory limit are typical.

      - alert: ChsinkInsertsSmall
        expr: |
          sum by (job_name, operator_name, operator_id) (rate(flink_taskmanager_job_task_operator_numRequestSubmitted[5m])) > 20
          and sum by (job_name, operator_name, operator_id) (rate(flink_taskmanager_job_task_operator_numRecordSend[5m]))
            / sum by (job_name, operator_name, operator_id) (rate(flink_taskmanager_job_task_operator_numRequestSubmitted[5m]))
            < 1000
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.job_name }}: {{ humanize $value }} inserts a second, of fewer than 1,000 rows each"
          description: Each insert creates a part. Raise sink.buffer-flush.interval, or lower the sink's parallelism.
