import Net
import Text

/// One pass over a configuration file: what its values may refer to, and what has been found so far.
final class Reading {
    private let file: String
    /// Nil for a text that has no variables.
    private let environment: [String: String]?
    /// Enters every section and list as if it were there, so that each key is asked for.
    let isSurvey: Bool
    private(set) var problems: [ConfigProblem] = []
    var knownKeys: [KnownKey] = []
    /// While a door's sections are read, a listener that is off loopback.
    var exposedListener: Endpoint?

    /// Nil unless the file is being read for a gateway that is running.
    let reload: (running: FixedValues, wanted: FixedValues)?
    var fixedValues: FixedValues
    /// The settings whose change needs a restart.
    var waiting: [String] = []

    init(
        file: String, environment: [String: String]?, isSurvey: Bool = false,
        reload: (running: FixedValues, wanted: FixedValues)? = nil
    ) {
        self.file = file
        self.environment = environment
        self.isSurvey = isSurvey
        self.reload = reload
        fixedValues = reload?.running ?? FixedValues()
    }

    var isOfFile: Bool { environment != nil }

    func report(_ complaint: Complaint, line: Int?) {
        problems.append(ConfigProblem(file: file, line: line, complaint: complaint.text, remedy: complaint.remedy))
    }

    /// A relative path starts at the configuration file's directory.
    func resolve(path: String) -> String {
        guard !path.begins(with: "/") else { return path }
        return (file.fields(separatedBy: "/").dropLast() + [path]).joined(separator: "/")
    }

    /// Replaces `${VAR}` and `${VAR:-default}`, and `$${` with `${`. What a variable holds is never expanded again.
    func expand(_ text: String) throws(Complaint) -> String {
        guard environment != nil else { return text }
        var result = Bytes()
        var rest = Bytes(text)[...]
        while let byte = rest.popFirst() {
            if byte == "$", rest.starts(with: "${".utf8) {
                result.append("${")
                rest = rest.dropFirst(2)
            } else if byte == "$", rest.starts(with: "{".utf8) {
                result.append(try value(of: Self.takeBraces(from: &rest)))
            } else {
                result.append(byte)
            }
        }
        return String(decoding: result, as: UTF8.self)
    }

    /// Braces are counted, since a default may hold `{room}`.
    private static func takeBraces(from rest: inout ArraySlice<UInt8>) throws(Complaint) -> String {
        var depth = 0
        for index in rest.indices {
            depth += rest[index] == "{" ? 1 : rest[index] == "}" ? -1 : 0
            guard depth == 0 else { continue }
            defer { rest = rest[(index + 1)...] }
            return String(decoding: rest[..<index].dropFirst(), as: UTF8.self)
        }
        throw malformedVariable
    }

    private func value(of reference: String) throws(Complaint) -> String {
        let parts = reference.cut(at: ":")
        let name = parts?.before ?? reference
        let fallback = parts?.after.removing(prefix: "-")
        guard name.utf8.first?.isDigit == false, name.utf8.allSatisfy({ $0.isLetter || $0.isDigit || $0 == "_" }),
            parts == nil || fallback != nil, fallback?.contains(text: "${") != true
        else { throw Self.malformedVariable }
        if let value = environment?[name], !value.isEmpty { return value }
        // An empty variable is more often a failed look-up than a choice, and would switch a secret off unnoticed.
        guard let fallback else {
            let state = environment?[name] == nil ? "not set" : "empty"
            throw Complaint("needs the variable \(name), which is \(state)", "Set it, or write ${\(name):-default}.")
        }
        return fallback
    }

    private static let malformedVariable = Complaint(
        "has a malformed variable", "Write ${NAME} or ${NAME:-default}, or $${ for the characters themselves.")
}
