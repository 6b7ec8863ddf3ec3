# Unit tests of the alert rules, for `promtool test rules`.
rule_files: [../../monitoring/alerts.yml]
tests:
  - name: An outage alerts, and one slow insert does not
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_oldestUnacknowledgedBatchMs{job_name="outage", operator_name="w", operator_id="1"}'
        values: 0+60000x4
      - series: 'flink_taskmanager_job_task_operator_oldestUnacknowledgedBatchMs{job_name="slow", operator_name="w", operator_id="1"}'
        values: 0 0 70000 0 0
    promql_expr_test:
      - expr: count by (alertname, job_name) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count by (alertname, job_name) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="ChsinkInsertStalled", job_name="outage"}', value: 1}

  - name: Only the restarts of a job with the sink alert, also after its metrics are gone
    interval: 1m
    input_series:
      - series: 'flink_jobmanager_job_numRestarts{job_name="sink"}'
        values: 0+1x30
      - series: 'flink_jobmanager_job_numRestarts{job_name="other"}'
        values: 0+1x30
      - series: 'flink_jobmanager_job_numRestarts{job_name="stable"}'
        values: 5x30
      - series: 'flink_taskmanager_job_task_operator_degradedTables{job_name="sink", operator_name="w", operator_id="1"}'
        values: 0 stale
      - series: 'flink_taskmanager_job_task_operator_degradedTables{job_name="stable", operator_name="w", operator_id="1"}'
        values: 0x30
    promql_expr_test:
      - expr: count by (alertname, job_name) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ChsinkJobRestarting", job_name="sink"}', value: 1}

  - name: A degraded table alerts until it is fixed
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_degradedTables{job_name="a", operator_name="w", operator_id="1"}'
        values: 0 1 0
    promql_expr_test:
      - expr: count by (alertname, job_name) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="ChsinkExactlyOnceDegraded", job_name="a"}', value: 1}
      - expr: count by (alertname, job_name) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: []

  - name: A backlog alerts only if no record is committed
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_commitBacklog{job_name="stalled", operator_name="w", operator_id="1"}'
        values: 1+1x20
      - series: 'flink_taskmanager_job_task_operator_numRecordSend{job_name="stalled", operator_name="w", operator_id="1"}'
        values: 9x20
      - series: 'flink_taskmanager_job_task_operator_commitBacklog{job_name="busy", operator_name="w", operator_id="1"}'
        values: 3x20
      - series: 'flink_taskmanager_job_task_operator_numRecordSend{job_name="busy", operator_name="w", operator_id="1"}'
        values: 0+9x20
      - series: 'flink_taskmanager_job_task_operator_commitBacklog{job_name="idle", operator_name="w", operator_id="1"}'
        values: 0x20
      - series: 'flink_taskmanager_job_task_operator_numRecordSend{job_name="idle", operator_name="w", operator_id="1"}'
        values: 9x20
    promql_expr_test:
      - expr: count by (alertname, job_name) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ChsinkCommitStalled", job_name="stalled"}', value: 1}

  - name: An increment alerts for 10 minutes, also in the first sample after a restart
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_numOfDroppedRecords{job_name="a", operator_name="w", operator_id="1"}'
        values: 0x14 1x20
      - series: 'flink_taskmanager_job_task_operator_numPossibleDuplicates{job_name="a", operator_name="w", operator_id="1"}'
        values: 0x14 1x20
      - series: 'flink_taskmanager_job_task_operator_numOfDroppedRecords{job_name="restarted", operator_name="w", operator_id="1"}'
        values: _x15 7x20
      - series: 'flink_taskmanager_job_task_operator_numPossibleDuplicates{job_name="restarted", operator_name="w", operator_id="1"}'
        values: _x15 7x20
    promql_expr_test:
      - expr: count by (alertname, job_name) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (alertname, job_name) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="ChsinkRecordsDropped", job_name="a"}', value: 1}
          - {labels: '{alertname="ChsinkRecordsDropped", job_name="restarted"}', value: 1}
          - {labels: '{alertname="ChsinkPossibleDuplicates", job_name="a"}', value: 1}
          - {labels: '{alertname="ChsinkPossibleDuplicates", job_name="restarted"}', value: 1}
      - expr: count by (alertname, job_name) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: Only frequent retries alert
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_numRequestSubmitted{job_name="frequent", operator_name="w", operator_id="1"}'
        values: 0+100x20
      - series: 'flink_taskmanager_job_task_operator_totalBatchRetries{job_name="frequent", operator_name="w", operator_id="1"}'
        values: 0+30x20
      - series: 'flink_taskmanager_job_task_operator_numRequestSubmitted{job_name="rare", operator_name="w", operator_id="1"}'
        values: 0+100x20
      - series: 'flink_taskmanager_job_task_operator_totalBatchRetries{job_name="rare", operator_name="w", operator_id="1"}'
        values: 0+5x20
    promql_expr_test:
      - expr: count by (alertname, job_name) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ChsinkRetryRatioHigh", job_name="frequent"}', value: 1}

  - name: Small inserts alert only at a high rate
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_numRequestSubmitted{job_name="small", operator_name="w", operator_id="1"}'
        values: 0+3000x40
      - series: 'flink_taskmanager_job_task_operator_numRecordSend{job_name="small", operator_name="w", operator_id="1"}'
        values: 0+30000x40
      - series: 'flink_taskmanager_job_task_operator_numRequestSubmitted{job_name="large", operator_name="w", operator_id="1"}'
        values: 0+3000x40
      - series: 'flink_taskmanager_job_task_operator_numRecordSend{job_name="large", operator_name="w", operator_id="1"}'
        values: 0+9000000x40
      - series: 'flink_taskmanager_job_task_operator_numRequestSubmitted{job_name="slow", operator_name="w", operator_id="1"}'
        values: 0+60x40
      - series: 'flink_taskmanager_job_task_operator_numRecordSend{job_name="slow", operator_name="w", operator_id="1"}'
        values: 0+60x40
    promql_expr_test:
      - expr: count by (alertname, job_name) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="ChsinkInsertsSmall", job_name="small"}', value: 1}
