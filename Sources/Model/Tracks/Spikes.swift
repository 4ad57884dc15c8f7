/// Finds the fixes that lie far from two neighbours which agree with each other.
struct Spikes {
    /// In metres. Anything nearer is jitter.
    private static let leastHeight: Double = 100
    /// In metres a second. A slower detour is taken for an errand, which between sparse fixes has time to gather speed.
    private static let errandSpeed = (dense: 5.0, sparse: 15.0)
    private static let sparseInterval: Double = 120
    private static let impossibleSpeed: Double = 70
    /// A real turning is no faster than the drive around it.
    private static let suddenness: Double = 3
    private static let longestRun = 3

    private(set) var indices: Set<Int> = []
    private let points: [TrackPoint]

    init(in points: [TrackPoint]) {
        self.points = points
        guard points.count >= 3 else { return }
        var good = isStray(0, beside: 1, 2) ? [1] : [0]
        if good == [1] { indices.insert(0) }
        var next = good[0] + 1
        while next < points.count {
            let length = (1...Self.longestRun).first { isSpike(next..<next + $0, after: good.suffix(2)) } ?? 0
            indices.formUnion(next..<next + length)
            good.append(next + length)
            next += length + 1
        }
        if good.count >= 3, case let last = good.suffix(3).map(\.self), isStray(last[2], beside: last[1], last[0]) {
            indices.insert(last[2])
        }
    }

    /// Clocks often count whole seconds.
    private func speed(_ one: Int, _ other: Int) -> Double {
        points[one].metres(to: points[other]) / max(abs(points[one].seconds(to: points[other])), 1)
    }

    private func isSpike(_ run: Range<Int>, after good: ArraySlice<Int>) -> Bool {
        guard let before = good.last, case let after = run.upperBound, after < points.count else { return false }
        let out = points[before].metres(to: points[run.lowerBound])
        guard out > Self.leastHeight, case let back = points[after - 1].metres(to: points[after]),
            back > Self.leastHeight,
            out + back > 2 * points[before].metres(to: points[after])
        else { return false }
        let legs = [speed(before, run.lowerBound), speed(after - 1, after)].sorted()
        let direct = speed(before, after)
        if legs[0] > Self.impossibleSpeed, legs[0] > Self.suddenness * direct { return true }
        let around = max(
            direct, speed(good[good.startIndex], before), after + 1 < points.count ? speed(after, after + 1) : 0)
        // The other leg may lie in a silence, and a receiver's first fix after one is its worst.
        if run.count == 1, legs[1] > Self.impossibleSpeed, legs[1] > Self.suddenness * around { return true }
        let isSparse = points[before].seconds(to: points[run.lowerBound]) > Self.sparseInterval
        let errandSpeed = isSparse ? Self.errandSpeed.sparse : Self.errandSpeed.dense
        return run.count < Self.longestRun && legs[0] > errandSpeed && legs[0] > Self.suddenness * around
    }

    /// For the first or the last, which has both of its neighbours on one side.
    private func isStray(_ end: Int, beside near: Int, _ far: Int) -> Bool {
        let leap = speed(end, near)
        return points[end].metres(to: points[near]) > Self.leastHeight && leap > Self.impossibleSpeed
            && leap > Self.suddenness * speed(near, far)
    }
}
