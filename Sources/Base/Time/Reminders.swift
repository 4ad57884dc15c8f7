/// Lets a complaint about each subject through once in a while.
package struct Reminders {
    private static let interval: Seconds = 600
    private static let mostSubjects = 10_000

    private var mentioned: Set<Int> = []
    private var since = -Seconds.infinity

    package init() {}

    package mutating func isDue(about subject: String, at now: Seconds) -> Bool {
        if now >= since + Self.interval {
            mentioned = []
            since = now
        }
        return mentioned.count < Self.mostSubjects && mentioned.insert(subject.hashValue).inserted
    }
}
