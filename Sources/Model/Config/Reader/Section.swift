import Net
import Text

/// One mapping of the file. Its keys are read through `live` or `fixed`, so each says whether it reloads.
///
/// Asking for a key is what makes it known: any other is reported when the section ends. A faulty value is reported and
/// read as absent, so that one pass finds every problem.
package final class Section {
    package let line: Int
    let reading: Reading
    let entries: [YAMLNode.Entry]
    private let path: [String]
    /// What messages call it, such as `rooms.lobby`.
    private let label: String
    /// Within a list or section that is fixed, every key is.
    private let reload: KnownKey.Reload
    private let problemsBefore: Int
    private var asked: [String] = []

    private init(
        _ entries: [YAMLNode.Entry], line: Int, path: [String], label: String, reload: KnownKey.Reload, reading: Reading
    ) {
        self.entries = entries
        self.line = line
        self.path = path
        self.label = label
        self.reload = reload
        self.reading = reading
        problemsBefore = reading.problems.count
    }

    static func root<Result>(_ entries: [YAMLNode.Entry], _ reading: Reading, _ body: (Section) -> Result) -> Result {
        // As in Compose files, `x-` keys are a place to define anchors.
        let settings = entries.filter { !$0.key.begins(with: "x-") }
        return Section(settings, line: 1, path: [], label: "", reload: .live, reading: reading).read(with: body)
    }

    /// The keys that a reload takes.
    package var live: Keys { Keys(section: self, reload: reload) }

    /// Within `body`, a secret that is public or short is refused if any of these listeners is off loopback.
    package func guardingSecrets<Result>(behind listeners: [ListenerSettings], _ body: () -> Result) -> Result {
        reading.exposedListener = listeners.first { !$0.url.isLoopback }?.url
        defer { reading.exposedListener = nil }
        return body()
    }

    /// For keys of a JSON object that its caller reads by itself.
    package func allow(_ keys: [String]) { asked += keys }

    // MARK: Problems

    /// Lets a check of several keys keep quiet when one of them is already known to be wrong.
    package var hasProblems: Bool { reading.problems.count > problemsBefore }

    package func has(_ key: String) -> Bool { entries.contains { $0.key == key && !$0.value.isNull } }

    /// The complaint continues a sentence that begins with the key's full name.
    package func complain(about key: String, _ complaint: String, _ remedy: String) {
        let line = entries.first { $0.key == key }?.line ?? line
        reading.report(Complaint("'\(name(of: key))' \(complaint)", remedy), line: line)
    }

    // MARK: For its keys

    func name(of key: String) -> String { label.isEmpty ? key.excerpt : label + "." + key.excerpt }

    func ask(_ key: String, _ shape: KnownKey.Shape, _ reload: KnownKey.Reload, isRequired: Bool = false) -> YAMLNode
        .Entry?
    {
        asked.append(key)
        if reading.isSurvey {
            reading.knownKeys.append(KnownKey(path: path + [key], shape: shape, isRequired: isRequired, reload: reload))
        }
        return entries.first { $0.key == key }
    }

    func askForAll() { asked += entries.map(\.key) }

    /// `steps` is what the known keys' paths call it.
    @discardableResult
    func enter<Result>(
        _ entry: YAMLNode.Entry, as steps: [String], _ reload: KnownKey.Reload, _ body: (Section) -> Result?
    ) -> Result? {
        let label = name(of: entry.key)
        guard let entries = entry.value.isNull ? [] : entry.value.entries else {
            let remedy =
                reading.isOfFile
                ? "Write 'key: value' lines under it, with a space after each colon, or leave it out."
                : "Give an object, or leave it out."
            reading.report(Complaint("'\(label)' is not a section of keys", remedy), line: entry.line)
            return nil
        }
        return Section(entries, line: entry.line, path: path + steps, label: label, reload: reload, reading: reading)
            .read(with: body)
    }

    private func read<Result>(with body: (Section) -> Result) -> Result {
        let result = body(self)
        // A reload skips the keys that cannot change, and has found any unknown one already.
        guard reading.reload == nil else { return result }
        let known = Set(asked)
        for entry in entries where !known.contains(entry.key) { reportUnknown(entry) }
        return result
    }

    private func reportUnknown(_ entry: YAMLNode.Entry) {
        // What follows a colon that lacks its space is a value, and may be a secret.
        let key = entry.key.cut(at: ":")?.before ?? entry.key
        let remedy =
            if key.unicodeScalars.contains("\u{A0}") {
                "Type plain spaces in place of its no-break spaces."
            } else if key != entry.key {
                "Put a plain space after the colon."
            } else {
                Spelling.advice(for: key, among: asked, called: "keys")
            }
        let place = label.isEmpty ? "" : " in '\(label)'"
        reading.report(Complaint("unknown key '\(key.excerpt)'\(place)", remedy), line: entry.line)
    }
}
