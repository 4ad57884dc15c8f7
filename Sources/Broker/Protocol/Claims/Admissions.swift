import Time

/// This gateway's claims whose sockets wait to be told the roster until they are on it.
struct Admissions {
    private var waiting: Set<Subject> = []
    private var deadlines = Deadlines<Subject>()
    /// Those that are to be looked at again, and whether their time is up.
    private var due: ArraySlice<(subject: Subject, isOverdue: Bool)> = []

    var hasDue: Bool { !due.isEmpty }

    mutating func add(_ subject: Subject, until deadline: Seconds) {
        if waiting.insert(subject).inserted { deadlines.set(subject, at: deadline) }
        review(subject)
    }

    mutating func remove(_ subject: Subject) {
        if waiting.remove(subject) != nil { deadlines.cancel(subject) }
    }

    mutating func review(_ subject: Subject) { if waiting.contains(subject) { due.append((subject, false)) } }

    mutating func reviewAll() { due += waiting.map { ($0, false) } }

    mutating func timePassed(to now: Seconds) { due += deadlines.takeExpired(at: now).map { ($0, true) } }

    /// It is judged only as it is taken, since its user may have left and returned since it fell due.
    mutating func next(where isConfirmed: (Subject) -> Bool) -> Subject? {
        while let (subject, isOverdue) = due.popFirst() {
            if due.isEmpty { due = [] }
            guard waiting.contains(subject), isOverdue || isConfirmed(subject) else { continue }
            remove(subject)
            return subject
        }
        return nil
    }
}
