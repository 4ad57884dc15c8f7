/// One fault in a configuration file: where it is, what is wrong, and what to do.
package struct ConfigProblem: Error, Hashable, CustomStringConvertible {
    package let file: String
    /// Nil when the fault is in no one line, as when the file cannot be read.
    package let line: Int?
    package let complaint: String
    package let remedy: String

    package var description: String { "\(file)\(line.map { ":\($0)" } ?? ""): \(complaint). \(remedy)" }
}

/// Every fault that was found in a file, from its top down.
package struct ConfigProblems: Error, Equatable, CustomStringConvertible {
    package let problems: [ConfigProblem]

    init(_ found: [ConfigProblem]) {
        // A fault under an anchor is met again at each alias.
        var seen = Set<ConfigProblem>()
        problems = found.filter { seen.insert($0).inserted }.sorted { $0.line ?? 0 < $1.line ?? 0 }
    }

    /// One problem a line.
    package var description: String { problems.map(\.description).joined(separator: "\n") }
}

/// A problem that has yet to be given its place.
package struct Complaint: Error {
    let text: String
    let remedy: String

    package init(_ text: String, _ remedy: String) {
        self.text = text
        self.remedy = remedy
    }
}
