import Telemetry
import Time

/// What became of each input's messages on this gateway, over all its spells as the leader.
final class InputCounts {
    /// A message whose parts have different outcomes counts as the highest of them.
    enum Outcome: Int, CaseIterable, Comparable {
        case skipped, used, refused

        static func < (left: Self, right: Self) -> Bool { left.rawValue < right.rawValue }
    }

    final class Tally {
        fileprivate var counts = Outcome.allCases.map { _ in 0 }
        var lastRefusal: (topic: String, reason: String, time: Timestamp)?

        var heard: Int { counts.reduce(0, +) }

        subscript(outcome: Outcome) -> Int { counts[outcome.rawValue] }

        func add(_ outcome: Outcome) { counts[outcome.rawValue] += 1 }
    }

    private let metrics: Metrics
    private var tallies: [String: Tally] = [:]

    init(_ metrics: Metrics) { self.metrics = metrics }

    subscript(input: String) -> Tally { tallies[input] ?? Tally() }

    func keep(_ inputs: Set<String>) {
        for name in tallies.keys where !inputs.contains(name) {
            tallies[name] = nil
            metrics.removeSeries(labelled: "input", name)
        }
        for name in inputs where tallies[name] == nil {
            let tally = Tally()
            tallies[name] = tally
            metrics.counter("input_heard", "Messages that an input heard while this gateway led.", ["input": name]) {
                tally.heard
            }
            for outcome in Outcome.allCases {
                metrics.counter(
                    "input_\(outcome)", "Of those that an input heard, the ones it \(outcome).", ["input": name]
                ) {
                    tally.counts[outcome.rawValue]
                }
            }
        }
    }
}
