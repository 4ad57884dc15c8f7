import Text

/// One mapping of the file. Asking for a key is what makes it known: any other is reported when the section ends.
///
/// A faulty value is reported and read as absent, so that one pass finds every problem.
final class Section {
    private let reading: Reading
    private let path: [String]
    /// What messages call it, such as `rooms.lobby`.
    private let label: String
    let line: Int
    private let entries: [YAMLNode.Entry]
    private let problemsBefore: Int
    private var asked: [String] = []

    private init(_ entries: [YAMLNode.Entry], line: Int, path: [String], label: String, reading: Reading) {
        (self.entries, self.line, self.path, self.label, self.reading) = (entries, line, path, label, reading)
        problemsBefore = reading.problems.count
    }

    static func root<Result>(_ entries: [YAMLNode.Entry], _ reading: Reading, _ body: (Section) -> Result) -> Result {
        // As in Compose files, `x-` keys are a place to define anchors.
        let settings = entries.filter { !$0.key.begins(with: "x-") }
        return Section(settings, line: 1, path: [], label: "", reading: reading).read(with: body)
    }

    // MARK: Values

    func value<Value>(_ key: String, _ type: ValueType<Value>) -> Value? { value(key, type, isRequired: false) }

    /// Leaves the default in place when the key is absent.
    func set<Value>(_ setting: inout Value, _ key: String, _ type: ValueType<Value>) {
        if let value = value(key, type) { setting = value }
    }

    func require<Value>(_ key: String, _ type: ValueType<Value>) -> Value? { value(key, type, isRequired: true) }

    private func value<Value>(_ key: String, _ type: ValueType<Value>, isRequired: Bool) -> Value? {
        do {
            let node = ask(key, type.shape, isRequired: isRequired)?.value
            if let node, !node.isNull, let value = try type.read(node, reading) { return value }
            if isRequired { complain(about: key, "is missing", "Give \(type.expected).") }
        } catch {
            complain(about: key, error.text, error.remedy)
        }
        return nil
    }

    // MARK: Sections

    /// Nil when the key is absent. A key with nothing under it is an empty section.
    @discardableResult
    func section<Result>(_ key: String, _ body: (Section) -> Result?) -> Result? {
        guard let entry = ask(key, .section()) ?? surveyed(key) else { return nil }
        return enter(entry.value, line: entry.line, path: path + [key], label: name(of: key), body)
    }

    /// A list of sections. With a `shorthand`, an item may be just the value of that key.
    func list<Item>(_ key: String, shorthand: String? = nil, _ body: (Section) -> Item?) -> [Item] {
        guard let node = (ask(key, .list(.section(shorthand: shorthand))) ?? surveyed(key))?.value,
            !node.isNull || reading.isSurvey
        else { return [] }
        return (node.items ?? [node]).compactMap { item in
            var item = item
            if let shorthand, item.scalar != nil {
                item = YAMLNode(
                    content: .mapping([.init(key: shorthand, line: item.line, value: item)]), line: item.line)
            }
            return enter(item, line: item.line, path: path + [key, "[]"], label: name(of: key), body)
        }
    }

    /// Every key as the name of a section of its own.
    func eachSection(_ body: (_ name: String, Section) -> Void) {
        asked += entries.map(\.key)
        _ = ask("*", .section())
        for entry in surveyed("*").map({ [$0] }) ?? entries {
            enter(entry.value, line: entry.line, path: path + ["*"], label: name(of: entry.key)) { body(entry.key, $0) }
        }
    }

    // MARK: Problems

    /// Lets a check of several keys keep quiet when one of them is already known to be wrong.
    var hasProblems: Bool { reading.problems.count > problemsBefore }

    func has(_ key: String) -> Bool { entries.contains { $0.key == key && !$0.value.isNull } }

    /// The complaint continues a sentence that begins with the key's full name.
    func complain(about key: String, _ complaint: String, _ remedy: String) {
        let line = entries.first { $0.key == key }?.line ?? line
        reading.report(Complaint("'\(name(of: key))' \(complaint)", remedy), line: line)
    }

    private func name(of key: String) -> String { label.isEmpty ? key.excerpt : label + "." + key.excerpt }

    private func ask(_ key: String, _ shape: KnownKey.Shape, isRequired: Bool = false) -> YAMLNode.Entry? {
        asked.append(key)
        if reading.isSurvey {
            reading.knownKeys.append(KnownKey(path: path + [key], shape: shape, isRequired: isRequired))
        }
        return entries.first { $0.key == key }
    }

    private func surveyed(_ key: String) -> YAMLNode.Entry? {
        reading.isSurvey ? YAMLNode.Entry(key: key, line: line, value: YAMLNode(content: .null, line: line)) : nil
    }

    @discardableResult
    private func enter<Result>(
        _ node: YAMLNode, line: Int, path: [String], label: String, _ body: (Section) -> Result?
    ) -> Result? {
        guard let entries = node.isNull ? [] : node.entries else {
            let remedy = "Write 'key: value' lines under it, with a space after each colon, or leave it out."
            reading.report(Complaint("'\(label)' is not a section of keys", remedy), line: line)
            return nil
        }
        return Section(entries, line: line, path: path, label: label, reading: reading).read(with: body)
    }

    private func read<Result>(with body: (Section) -> Result) -> Result {
        let result = body(self)
        let known = Set(asked)
        for entry in entries where !known.contains(entry.key) {
            // What follows a colon that lacks its space is a value, and may be a secret.
            let key = entry.key.cut(at: ":")?.before ?? entry.key
            let remedy =
                key.unicodeScalars.contains("\u{A0}")
                ? "Type plain spaces in place of its no-break spaces."
                : key != entry.key
                    ? "Put a plain space after the colon." : Spelling.advice(for: key, among: asked, called: "keys")
            let place = label.isEmpty ? "" : " in '\(label)'"
            reading.report(Complaint("unknown key '\(key.excerpt)'\(place)", remedy), line: entry.line)
        }
        return result
    }
}
