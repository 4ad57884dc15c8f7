# Prometheus rules for a job named gangway, which scrapes /metrics of each admin listener with admin.secret.
groups:
  - name: gangway
    rules:
      - { alert: GangwayDown, expr: 'up{job="gangway"} == 0', for: 2m }
      - { alert: GangwayNotReady, expr: gangway_ready == 0, for: 1m }
      - { alert: GangwayNotOneLeader, expr: sum(gangway_leader) != 1, for: 1m }
      - { alert: GangwayRefusedItsFile, expr: gangway_reload_failed == 1 }
      - { alert: GangwayCannotPublish, expr: "increase(gangway_mqtt_unsent_total[5m]) > 0" }
      - { alert: GangwayLostBacklog, expr: "increase(gangway_sessions_lost_total[5m]) + increase(gangway_session_messages_lost_total[5m]) > 0" }
      - { alert: GangwayIsBehind, expr: "gangway_session_behind == 1", for: 2m }
      - { alert: GangwayMissesMessages, expr: "increase(gangway_mqtt_dropped_by_broker_total[5m]) > 0" }

      # The first two fire while there is still time to mend the receiver.
      - alert: GangwayPostsAreLate
        expr: >-
          gangway_output_oldest_seconds > clamp_max(gangway_output_retry_seconds / 2, 300)
          or gangway_pusher_webhook_oldest_seconds > clamp_max(gangway_pusher_webhook_retry_seconds / 2, 300)
      - alert: GangwayQueueIsFilling
        expr: gangway_output_queue_percent > 50 or gangway_pusher_webhook_queue_percent > 50
      - alert: GangwayReceiverIsStopped
        expr: gangway_output_stopped == 1 or gangway_pusher_webhook_stopped == 1
      - alert: GangwayGaveUpPosts
        expr: >-
          increase(gangway_output_events_total{outcome!~"delivered|erased"}[5m]) > 0
          or increase(gangway_pusher_webhook_events_total{outcome!~"delivered|erased"}[5m]) > 0
          or increase(gangway_posts_orphaned_total[5m]) > 0

  # For a job named gangway-recorder, which scrapes /metrics at tracks.listen.
  - name: gangway-recorder
    rules:
      - { alert: GangwayRecorderDown, expr: 'up{job="gangway-recorder"} == 0', for: 2m }
      - { alert: GangwayRecorderCannotWrite, expr: gangway_recorder_ready == 0, for: 1m }
      - { alert: GangwayRecorderIsBehind, expr: gangway_recorder_behind_seconds > 60, for: 2m }
      - alert: GangwayRecorderLostFixes
        expr: >-
          increase(gangway_recorder_sessions_lost_total[5m]) + increase(gangway_recorder_messages_lost_total[5m])
          + increase(gangway_recorder_fixes_refused_total[5m]) > 0
