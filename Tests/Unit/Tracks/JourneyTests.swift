import Signals
import Testing
import Tracks

/// So many metres north and east, at so many seconds.
private func point(_ second: Int, _ north: Double, _ east: Double = 0) -> TrackPoint {
    func degrees(_ metres: Double) -> Int32 { Int32(metres / Coordinate.metresInDegree * 1e7) }
    return TrackPoint(time: second * 1000, lat: degrees(north), lon: degrees(east))
}

private func road(from start: Int, at north: Double, count: Int, speed: Double = 14, interval: Int = 10) -> [TrackPoint]
{
    (0..<count).map { point(start + $0 * interval, north + Double($0 * interval) * speed) }
}

@Suite struct JourneyTests {
    @Test("A parked van gathers no distance", arguments: [1, 10, 60], [3.0, 15, 30])
    func parked(interval: Int, jitter: Double) {
        var random = SeededGenerator(seed: interval)
        func error() -> Double { (0..<3).reduce(0) { sum, _ in sum + .random(in: -jitter...jitter, using: &random) } }
        let journey = Journey((0...7200 / interval).map { point($0 * interval, error(), error()) })
        #expect(journey.distance < 8 * jitter)
        #expect(journey.stops.count == 1 && journey.stops[0].seconds > 7000)
    }

    @Test("A walk keeps its length, and has no stop", arguments: [0.6, 1.4, 4], [1, 10, 30, 180, 300])
    func walk(speed: Double, interval: Int) {
        let journey = Journey(road(from: 0, at: 0, count: 3600 / interval + 1, speed: speed, interval: interval))
        #expect(abs(journey.distance - 3600 * speed) < 5 && journey.stops.isEmpty)
    }

    @Test("A silence is a stop if it ends where it began, and otherwise a dead spot", arguments: [1, 10])
    func silence(interval: Int) {
        let before = road(from: 0, at: 0, count: 100 / interval + 1, interval: interval)
        let night = Journey(before + road(from: 30_000, at: 1500, count: 100 / interval + 1, interval: interval))
        #expect(night.stops.count == 1 && abs(night.stops[0].seconds - 29_900) < 30 && abs(night.distance - 2900) < 20)
        let tunnel = Journey(before + road(from: 700, at: 9800, count: 100 / interval + 1, interval: interval))
        #expect(tunnel.stops.isEmpty && abs(tunnel.distance - 11_200) < 5)
    }

    @Test(
        "The night is a stop, though the van is on its way by its first fix", arguments: [5, 30, 60, 300],
        [false, true])
    func night(interval: Int, wakesWithSpike: Bool) {
        let (end, lead) = (Double(9 * interval) * 14, Double(interval + 20) * 14)
        var morning = road(from: 36_000, at: end + lead, count: 10, interval: interval)
        if wakesWithSpike { morning.insert(point(35_995, end, 3400), at: 0) }
        let journey = Journey(road(from: 0, at: 0, count: 10, interval: interval) + morning)
        #expect(journey.stops.map(\.seconds) == [36_000 - 10 * interval - 20])
        #expect(abs(journey.distance - 2 * end - lead) < 5 && journey.spikes.count == (wakesWithSpike ? 1 : 0))
    }

    @Test("An errand between sparse fixes counts")
    func errand() {
        let journey = Journey((0..<9).map { point(300 * $0, $0 == 4 ? 3600 : 0) })
        #expect(journey.spikes.isEmpty && abs(journey.distance - 7200) < 5 && journey.stops.count == 2)
    }

    @Test("A turning in the road is no spike, and neither is a trip between sparse fixes")
    func turning() {
        let back = Journey(
            road(from: 0, at: 0, count: 5, interval: 60) + road(from: 300, at: 2520, count: 4, speed: -14, interval: 60)
        )
        #expect(back.spikes.isEmpty && abs(back.distance - 6720) < 5)
        #expect(abs(Journey([point(0, 0), point(3600, 10_000), point(7200, 0)]).distance - 20_000) < 5)
    }

    @Test("A few spikes count for nothing, also at either end", arguments: [[0], [4], [4, 5], [4, 5, 6], [9]])
    func spikes(places: [Int]) {
        var points = road(from: 0, at: 0, count: 10)
        for place in places { points[place] = point(10 * place, 0, 5000) }
        let journey = Journey(points)
        #expect(journey.spikes == Set(places) && journey.distance < 1265)
    }

    @Test("Any few points have a journey", arguments: 0..<50)
    func anything(seed: Int) {
        var random = SeededGenerator(seed: seed)
        let points = (0..<seed % 12).map { _ in
            point(random.number(0...600), random.pick([0, 30, 150, 9000]), random.pick([0, 150]))
        }
        let journey = Journey(points.sortedWithoutRepeats())
        #expect(
            journey.distance.isFinite && zip(journey.stops, journey.stops.dropFirst()).allSatisfy { $0.to <= $1.from })
    }
}
