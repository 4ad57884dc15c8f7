# Prometheus rules for a job named gangway, which scrapes /metrics of each admin listener with admin.secret.
groups:
  - name: gangway
    rules:
      - { alert: GangwayDown, expr: 'up{job="gangway"} == 0', for: 2m }
      - { alert: GangwayNotReady, expr: gangway_ready == 0, for: 1m }
      - { alert: GangwayNotOneLeader, expr: sum(gangway_leader) != 1, for: 1m }
      - { alert: GangwayRefusedItsFile, expr: gangway_reload_failed == 1 }
      - { alert: GangwayCannotPublish, expr: "increase(gangway_mqtt_unsent_total[5m]) > 0" }
      - { alert: GangwayMissesMessages, expr: "increase(gangway_mqtt_dropped_by_broker_total[5m]) > 0" }
