import BrokerProtocol
import JSON
import Telemetry

/// Turns what a node notices into log lines and counts.
final class Reporter {
    private let log: Log
    private let topics: Topics
    private let refused: Counter
    private let dropped: Counter
    private let repaired: Counter
    private let silentRuns: Counter

    init(topics: Topics, log: Log, metrics: Metrics) {
        self.topics = topics
        self.log = log
        refused = metrics.counter("payloads_refused", "MQTT payloads that were refused.")
        dropped = metrics.counter(
            "mqtt_dropped_by_broker", "QoS 1 messages that the broker dropped on their way to us.")
        repaired = metrics.counter("claims_repaired", "Claims of ours that were found changed or gone.")
        silentRuns = metrics.counter("runs_timed_out", "Other gateways given up for missing their heartbeats.")
    }

    func report(_ notice: Notice) {
        switch notice {
        case .refused(let topic, let reason):
            refused.add()
            log.warning("refused a payload on \(topic): \(reason)")
        case .warning(let topic, let reason): log.warning("\(topic): \(reason)")
        case .dropped(let count):
            dropped.add(count)
            log.warning("the broker dropped \(count) messages for us. Raise max_queued_messages in mosquitto.conf")
        case .loaded(.whole): log.info("ready: the roster is loaded")
        case .loaded(.partial):
            log.error(
                "the roster is incomplete: each node of this broker replays only what was retained through it, and one "
                    + "is out of reach. List all of them in mqtt.url. Serving what is known, and trying again")
        case .loaded(.short):
            log.error(
                "the roster is incomplete: the broker keeps cutting its retained messages short. "
                    + "Raise max_queued_messages in mosquitto.conf, or see broker.md for another broker's setting. "
                    + "Serving what came, and trying again")
        case .runEnded(let run, wasSilent: true):
            silentRuns.add()
            log.warning("gateway run \(run) has been silent for \(Int(Timing.silence)) s; its members are gone")
        case .runEnded(let run, wasSilent: false): log.info("gateway run \(run) has ended")
        case .clockDiffers(let run, let seconds):
            log.error(
                "the clock of gateway run \(run) is \(abs(seconds)) s \(seconds > 0 ? "ahead of" : "behind") ours, so one of "
                    + "us hides members and positions as too old. Set both clocks by NTP")
        case .stateLost:
            log.warning(
                "the broker has lost retained messages, so bans, totals and the like are being restored from memory. "
                    + "Give it persistence and a short autosave_interval")
        case .strangerJoined(let run):
            log.error(
                "gateway run \(run) has joined the root '\(topics.root)', and is of another release or has another "
                    + "pusher.app_id. Stop it, unless it stands aside by itself")
        case .hearsEverything(true): log.info("this gateway hears all rooms")
        case .hearsEverything(false): log.info("this gateway now hears only the rooms that it serves")
        case .heardNothing:
            // Mosquitto grants a subscription that its ACL forbids, and then delivers nothing.
            log.error(
                "the broker has sent nothing for \(Int(Timing.silence)) s, not even our own heartbeats. "
                    + "Check that the gateway's user may read \(topics.everything). Subscribing again")
        case .repaired: repaired.add()
        }
    }
}
