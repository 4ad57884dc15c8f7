import Signals
import Time

/// What a track comes to: how far its user went, and where they stopped.
package struct Journey {
    package struct Stop {
        package let from: Timestamp
        package let to: Timestamp
        package let place: Coordinate

        package var seconds: Int { Int((to.seconds - from.seconds).rounded()) }
    }

    static let shortestStop: Seconds = 180
    /// In metres: how far a fix may be from the middle of a halt, or twice that after a silence or by itself.
    private static let reach: Double = 100
    /// In hundredths of a metre. A fix that is less accurate is passed over, unless most are.
    private static let worstAccuracy: Int32 = 20_000

    /// Oldest first.
    package let points: [TrackPoint]
    /// Of the points that count in no distance or stop.
    package let spikes: Set<Int>
    /// In metres.
    package private(set) var distance: Double = 0
    package private(set) var stops: [Stop] = []

    package init(_ points: [TrackPoint]) {
        self.points = points
        let spikes = Spikes(in: points).indices
        self.spikes = spikes
        let sound = points.indices.filter { !spikes.contains($0) }.map { points[$0] }
        let accurate = sound.filter { $0.accuracy ?? 0 <= Self.worstAccuracy }
        let fixes = 2 * accurate.count > sound.count ? accurate : sound
        let rhythm = Rhythm(of: fixes)
        follow(rhythm.addingDepartures(to: fixes), in: rhythm)
    }

    /// A halt counts as one point, so that its jitter adds no distance.
    private mutating func follow(_ fixes: [TrackPoint], in rhythm: Rhythm) {
        var last: Coordinate?
        func go(to place: Coordinate) {
            distance += last?.metres(to: place) ?? 0
            last = place
        }
        var next = 0
        while next < fixes.count {
            let near = Self.run(of: fixes[next...], in: rhythm)
            guard let halt = Halt(among: near, in: rhythm) else {
                // Trying every start would take the square of a slow walk's length.
                let passed = near.prefix(max(near.count / 4, 1))
                for fix in passed { go(to: fix.coordinate) }
                next = passed.endIndex
                continue
            }
            for fix in fixes[next..<halt.fixes.startIndex] { go(to: fix.coordinate) }
            go(to: halt.middle)
            next = halt.fixes.endIndex
            note(Stop(from: fixes[halt.fixes.startIndex].timestamp, to: fixes[next - 1].timestamp, place: halt.middle))
        }
    }

    private mutating func note(_ stop: Stop) {
        if stop.to.seconds - stop.from.seconds >= Self.shortestStop { stops.append(stop) }
    }

    /// The first fixes, for as long as they stay near their own mean.
    private static func run(of fixes: ArraySlice<TrackPoint>, in rhythm: Rhythm) -> ArraySlice<TrackPoint> {
        var mean = fixes[fixes.startIndex].coordinate
        var end = fixes.startIndex + 1
        while end < fixes.endIndex {
            let place = fixes[end].coordinate
            let metres = mean.metres(to: place)
            let isExcused =
                rhythm.isSilence(from: fixes[end - 1], to: fixes[end])
                || end + 1 < fixes.endIndex && mean.metres(to: fixes[end + 1].coordinate) <= reach
            guard metres <= reach || metres <= 2 * reach && isExcused else { break }
            end += 1
            mean = mean.moved(towards: place, by: 1 / Double(end - fixes.startIndex))
        }
        return fixes[..<end]
    }

    /// Fixes of a user who is standing still.
    private struct Halt {
        /// In metres. A receiver wanders so far.
        private static let wander: Double = 25
        /// Jitter covers far more ground than it gains.
        private static let mostProgress = 0.25

        let fixes: ArraySlice<TrackPoint>
        let middle: Coordinate

        /// Without the arrival and the departure. Nil if the user only moves slowly, or not for long enough to tell.
        init?(among near: ArraySlice<TrackPoint>, in rhythm: Rhythm) {
            guard near.count >= 2 else { return nil }
            let silences = near.indices.dropFirst().filter {
                rhythm.isSilence(from: near[$0 - 1], to: near[$0])
            }
            guard near.count >= 4 || !silences.isEmpty else { return nil }
            let middle =
                silences.first.flatMap { near.count < 20 ? near[$0 - 1].coordinate : nil } ?? Self.median(of: near)
            let offsets = near.map { middle.metres(to: $0.coordinate) }
            let limit = max(3 * offsets.sorted()[offsets.count / 2], 5)
            let close =
                near.indices.filter { offsets[$0 - near.startIndex] <= limit } + silences.flatMap { [$0 - 1, $0] }
            guard let first = close.min(), let last = close.max() else { return nil }
            fixes = near[first...last]
            self.middle = middle
            guard !silences.isEmpty || Self.standsStill(fixes) else { return nil }
        }

        private static func standsStill(_ fixes: ArraySlice<TrackPoint>) -> Bool {
            guard fixes.count >= 4, let first = fixes.first, let last = fixes.last else { return false }
            let progress = median(of: fixes.prefix(fixes.count / 3)).metres(
                to: median(of: fixes.suffix(fixes.count / 3)))
            guard first.seconds(to: last) < Journey.shortestStop || progress > wander else { return true }
            // A turning in the road gains little too, but there two steps together go twice as far as one.
            let steps = zip(fixes, fixes.dropFirst()).map { $0.metres(to: $1) }
            let turnsBack =
                zip(fixes, fixes.dropFirst(2)).map { $0.metres(to: $1) }.reduce(0, +) <= 1.3 * steps.reduce(0, +)
            return turnsBack && progress <= mostProgress * steps.reduce(0, +)
        }

        private static func median(of fixes: ArraySlice<TrackPoint>) -> Coordinate {
            let middle = fixes.count / 2
            return TrackPoint(time: 0, lat: fixes.map(\.lat).sorted()[middle], lon: fixes.map(\.lon).sorted()[middle])
                .coordinate
        }
    }
}

extension Coordinate {
    /// By that part of the shorter way.
    fileprivate func moved(towards other: Coordinate, by part: Double) -> Coordinate {
        Coordinate(lon: lon + (other.lon - lon).remainder(dividingBy: 360) * part, lat: lat + (other.lat - lat) * part)
    }
}
