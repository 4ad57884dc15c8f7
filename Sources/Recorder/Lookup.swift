import SQLite
import Signals
import Time
import Tracks

/// Works out the answer to one query, in steps that are short enough for recording to go on between them.
final class Lookup {
    typealias Answer = Result<[UInt8], Refusal>

    private static let pointsInStep = 500

    private let query: TrackQuery
    private let store: TrackStore
    private let earliest: Timestamp
    private var unreadDays: ArraySlice<Day>?
    private var points: [TrackPoint] = []
    private var document: TrackDocument?

    /// What is older than `earliest` is as good as deleted.
    init(_ query: TrackQuery, in store: TrackStore, earliest: Timestamp) {
        self.query = query
        self.store = store
        self.earliest = earliest
    }

    /// Nil while there is more to do.
    func step() -> Answer? {
        guard document == nil else { return write() }
        do {
            // Each time, since its user may be erased meanwhile.
            guard let device = try store.device(of: query.key) else {
                points = []
                return finishReading()
            }
            unreadDays = unreadDays ?? days(of: device)[...]
            guard let day = unreadDays?.popFirst() else { return finishReading() }
            return try read(day, of: device)
        } catch {
            return .failure(.unavailable("the recorder cannot read its files: \(error)"))
        }
    }

    /// For a moment, the nearest come first.
    private func days(of device: TrackStore.Device) -> [Day] {
        let kept = device.days.filter { $0 >= earliest.day }
        guard let moment = query.moment else {
            return kept.filter((query.span.lowerBound.day...query.span.upperBound.day).contains)
        }
        return kept.sorted { gap(from: moment, to: $0) < gap(from: moment, to: $1) }
    }

    private func gap(from moment: Timestamp, to day: Day) -> Int {
        max(day * 86_400_000 - moment.milliseconds, moment.milliseconds - (day + 1) * 86_400_000, 0)
    }

    private func read(_ day: Day, of device: TrackStore.Device) throws(DatabaseProblem) -> Answer? {
        if let moment = query.moment {
            if let best = points.first, abs(best.time - moment.milliseconds) <= gap(from: moment, to: day) {
                return finishReading()
            }
            let found =
                try points
                + store.points(of: device, on: day, around: max(moment, earliest)).filter { $0.timestamp >= earliest }
            points =
                found.min { abs($0.time - moment.milliseconds) < abs($1.time - moment.milliseconds) }.map { [$0] } ?? []
            return nil
        }
        points += try store.points(of: device, on: day, in: query.span, atMost: TrackQuery.mostFixes + 1 - points.count)
        guard points.count > TrackQuery.mostFixes else { return nil }
        return .failure(Refusal("a span may have \(TrackQuery.mostFixes) fixes. Ask for a shorter one"))
    }

    private func finishReading() -> Answer? {
        guard query.moment == nil else {
            return points.first.map { .success(Array($0.json().utf8)) }
                ?? .failure(Refusal("no fix of this user is recorded", cause: .notFound))
        }
        document = TrackDocument(Journey(Array(points.drop { $0.timestamp < earliest })), for: query)
        points = []
        return nil
    }

    private func write() -> Answer? {
        for _ in 0..<Self.pointsInStep where document?.writeNext() != true { return .success(document?.bytes ?? []) }
        return nil
    }
}
