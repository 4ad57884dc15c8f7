import Config
import Text

struct Flag: Sendable {
    let name: String
    var short: String?
    /// What help calls its value. Nil for a flag that takes none.
    var placeholder: String?
    var isRequired = false
    var isRepeatable = false
    let help: String
}

struct UsageError: Error {
    let message: String

    init(_ message: String) { self.message = message }
}

/// The flags that a command was given, as `--flag value` or `--flag=value`.
struct Arguments {
    private var values: [String: [String]] = [:]

    private(set) var operands: [String] = []

    init(_ words: ArraySlice<String>, flags: [Flag], operands wanted: [String]) throws(UsageError) {
        var words = words
        while let word = words.popFirst() {
            // A payload may be a negative number.
            guard word.begins(with: "-"), word.utf8.dropFirst().first?.isDigit != true else {
                guard operands.count < wanted.count else { throw UsageError("unexpected argument '\(word.excerpt)'.") }
                operands.append(word)
                continue
            }
            let parts = word.cut(at: "=")
            let name = parts?.before ?? word
            guard let flag = flags.first(where: { $0.name == name || $0.short == name }) else {
                let advice = Spelling.advice(for: name, among: flags.map(\.name), called: "flags")
                throw UsageError("unknown flag '\(name.excerpt)'. \(advice)")
            }
            guard values[flag.name] == nil || flag.isRepeatable else {
                throw UsageError("\(flag.name) is given twice.")
            }
            guard let placeholder = flag.placeholder else {
                guard parts == nil else { throw UsageError("\(name) takes no value.") }
                values[flag.name] = [""]
                continue
            }
            guard let value = parts?.after ?? words.popFirst(), parts != nil || !value.begins(with: "--"),
                !value.isEmpty
            else { throw UsageError("\(name) needs a \(placeholder) after it.") }
            values[flag.name, default: []].append(value)
        }
        if let missing = wanted.dropFirst(operands.count).first { throw UsageError("\(missing) is missing.") }
    }

    func has(_ flag: Flag) -> Bool { values[flag.name] != nil }

    subscript(flag: Flag) -> String? { values[flag.name]?.first }

    /// Each value of a repeatable flag, in order.
    func all(_ flag: Flag) -> [String] { values[flag.name] ?? [] }

    /// `rule` is the reason to give when `parse` turns the value down.
    func value<Value>(_ flag: Flag, rule: String, _ parse: (String) -> Value?) throws(UsageError) -> Value? {
        guard let text = self[flag] else { return nil }
        guard let value = parse(text) else { throw UsageError("\(flag.name) cannot be '\(text.excerpt)': \(rule).") }
        return value
    }

    func choice<Value: RawRepresentable<String> & CaseIterable>(_ flag: Flag) throws(UsageError) -> Value? {
        try value(flag, rule: "the choices are \(Value.choices)") { Value(rawValue: $0.lowercased()) }
    }

    func requiredChoice<Value: RawRepresentable<String> & CaseIterable>(_ flag: Flag) throws(UsageError) -> Value {
        guard let value: Value = try choice(flag) else {
            throw UsageError("\(flag.name) is missing: the choices are \(Value.choices).")
        }
        return value
    }
}

extension CaseIterable where Self: RawRepresentable<String> {
    static var choices: String { allCases.map(\.rawValue).joined(separator: ", ") }
}
