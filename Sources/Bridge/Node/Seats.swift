import Signals

/// Which of this gateway's sockets stand behind which claim. One claim serves all of a user's sockets.
struct Seats {
    private var subjects: [Seat: Subject] = [:]
    private var counts: [Subject: Int] = [:]
    private var lastNumber = 0

    mutating func take(_ subject: Subject) -> (seat: Seat, isFirst: Bool) {
        lastNumber += 1
        subjects[Seat(number: lastNumber)] = subject
        counts[subject, default: 0] += 1
        return (Seat(number: lastNumber), counts[subject] == 1)
    }

    /// The subject, if this was its last seat.
    mutating func giveUp(_ seat: Seat) -> Subject? {
        guard let subject = subjects.removeValue(forKey: seat), let count = counts[subject] else { return nil }
        counts[subject] = count > 1 ? count - 1 : nil
        return count > 1 ? nil : subject
    }
}
