import Net
import Telemetry
import Time

/// Shows how long the loop's turns take, since every client waits for the turn before its own.
struct TurnWatch {
    private static let longTurn: Seconds = 0.1

    private let histogram: Histogram
    private let log: Log

    init(log: Log, metrics: Metrics) {
        self.log = log
        histogram = metrics.histogram(
            "turn_seconds", "How long each turn of the event loop worked.",
            bounds: [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5])
    }

    func record(_ turn: Turn) {
        histogram.add(turn.duration)
        guard turn.duration > Self.longTurn else { return }
        let shares = turn.shares.filter { $0.time > turn.duration / 10 }.sorted { $0.time > $1.time }
        let causes = shares.map { "\(Int($0.time * 1000)) ms on \($0.activity.words)" }.joined(separator: ", ")
        log.warning("a turn of the loop took \(Int(turn.duration * 1000)) ms: \(causes)")
    }
}

extension Activity {
    fileprivate var words: String {
        switch self {
        case .broker: "the broker's messages"
        case .requests: "clients' requests"
        case .departures: "clients that left"
        case .writing: "writing to clients"
        case .welcomes: "rosters and positions for newcomers"
        case .presence: "the upkeep of claims and positions"
        case .fleets: "inputs, outputs, stats or Home Assistant"
        case .outgoingHTTP: "outgoing HTTP"
        case .control: "a reload or a stop"
        case .timers: "timers"
        case .endOfTurn: "work left for the end of the turn"
        }
    }
}
