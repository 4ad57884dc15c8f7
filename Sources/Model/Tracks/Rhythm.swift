import Time

/// How often a track's device usually reports, which tells its silences from its ordinary pauses.
struct Rhythm {
    /// A receiver that wakes with the ignition needs so long for its first fix.
    private static let coldStart: Seconds = 60
    /// In metres. Two fixes of a receiver that stands still may lie so far apart.
    private static let jitter: Double = 50

    private let interval: Seconds

    init(of fixes: [TrackPoint]) {
        let intervals = zip(fixes, fixes.dropFirst()).map { $0.seconds(to: $1) }.sorted()
        interval = intervals.isEmpty ? 0 : intervals[(intervals.count - 1) / 2]
    }

    /// Whether the pause is long enough to hold a stop, and is more than a step of a walker who seldom reports.
    func isSilence(from one: TrackPoint, to next: TrackPoint) -> Bool {
        let pause = one.seconds(to: next)
        return pause >= Journey.shortestStop && (pause > 2.5 * interval || one.metres(to: next) <= Self.jitter)
    }

    /// A van that has stood all night is already on its way by its first fix. This repeats the last fix before such a silence,
    /// at the time when the van must have left.
    func addingDepartures(to fixes: [TrackPoint]) -> [TrackPoint] {
        var completed: [TrackPoint] = []
        for (place, fix) in fixes.enumerated() {
            if let last = completed.last, isSilence(from: last, to: fix), last.metres(to: fix) > Self.jitter {
                let speed = max(
                    Self.topSpeed(of: fixes[..<place].suffix(4)), Self.topSpeed(of: fixes[place...].prefix(4)))
                let travel = last.metres(to: fix) / speed
                if travel <= min(2 * interval + Self.coldStart, last.seconds(to: fix) / 2) {
                    completed.append(TrackPoint(time: fix.time - Int(travel * 1000), lat: last.lat, lon: last.lon))
                }
            }
            completed.append(fix)
        }
        return completed
    }

    private static func topSpeed(of fixes: ArraySlice<TrackPoint>) -> Double {
        zip(fixes, fixes.dropFirst()).map { $0.metres(to: $1) / max($0.seconds(to: $1), 1) }.max() ?? 0
    }
}
