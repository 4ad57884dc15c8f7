import Signals
import Time

/// Sockets that have joined, and wait to be told the roster until they are on it.
struct Admissions {
    private var waiting: [Seat: (subject: Subject, admit: () -> Void)] = [:]
    private var seatsBySubject: [Subject: [Seat]] = [:]
    private var deadlines = Deadlines<Seat>()
    private var due: ArraySlice<Seat> = []

    mutating func add(_ seat: Seat, for subject: Subject, until deadline: Seconds, admit: @escaping () -> Void) {
        waiting[seat] = (subject, admit)
        seatsBySubject[subject, default: []].append(seat)
        deadlines.set(seat, at: deadline)
    }

    var subjects: [Subject] { Array(seatsBySubject.keys) }

    mutating func allow(_ subject: Subject) { due += seatsBySubject.removeValue(forKey: subject) ?? [] }

    mutating func allowOverdue(at now: Seconds) { due += deadlines.takeExpired(at: now) }

    mutating func nextDue() -> (() -> Void)? {
        while let seat = due.popFirst() {
            if let admit = remove(seat) { return admit }
        }
        return nil
    }

    @discardableResult mutating func remove(_ seat: Seat) -> (() -> Void)? {
        guard let (subject, admit) = waiting.removeValue(forKey: seat) else { return nil }
        deadlines.cancel(seat)
        seatsBySubject[subject]?.removeAll { $0 == seat }
        if seatsBySubject[subject]?.isEmpty == true { seatsBySubject[subject] = nil }
        return admit
    }
}
