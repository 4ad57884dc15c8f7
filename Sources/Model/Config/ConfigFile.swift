import Text

/// A YAML file of settings, read into whatever its reader makes of them.
package struct ConfigFile<Settings> {
    package let settings: Settings
    /// After a reload: what the file has changed, and stays as it was until a restart.
    package let waitingForRestart: [String]
    private let fixedValues: FixedValues

    /// Every key that a file may hold, found by asking the code that reads one.
    package static func knownKeys(of read: (Section) -> Settings) -> [KnownKey] {
        let reading = Reading(file: "", environment: [:], isSurvey: true)
        _ = Section.root([], reading, read)
        return reading.knownKeys
    }

    /// `path` is what problems cite, and where relative paths start.
    ///
    /// For a reload, give the `running` file. The new one must be sound by itself, and is then read once more with the
    /// values that cannot change, so that every check holds for the mixture too.
    package init(
        _ yaml: Bytes, path: String, environment: [String: String], replacing running: Self? = nil,
        read: (Section) -> Settings
    ) throws(ConfigProblems) {
        var reload: (running: FixedValues, wanted: FixedValues)?
        if let running {
            let alone = try Self(yaml, Reading(file: path, environment: environment), read)
            reload = (running.fixedValues, alone.fixedValues)
        }
        try self.init(yaml, Reading(file: path, environment: environment, reload: reload), read)
    }

    private init(_ yaml: Bytes, _ reading: Reading, _ read: (Section) -> Settings) throws(ConfigProblems) {
        let settings = Self.topLevel(of: yaml, reading).map { Section.root($0, reading, read) }
        guard let settings, reading.problems.isEmpty else { throw ConfigProblems(reading.problems) }
        self.settings = settings
        waitingForRestart = reading.waiting
        fixedValues = reading.fixedValues
    }

    package static func contents(at path: String) throws(ConfigProblems) -> Bytes {
        do {
            return try Bytes(contentsOfFile: path)
        } catch {
            let remedy =
                error.isMissing
                ? "Write one with `gangway init`, or name another with -c FILE." : "Check its path and permissions."
            throw ConfigProblems([
                ConfigProblem(file: path, line: nil, complaint: "cannot be read: \(error.reason)", remedy: remedy)
            ])
        }
    }

    private static func topLevel(of yaml: Bytes, _ reading: Reading) -> [YAMLNode.Entry]? {
        do {
            var composer = YAMLComposer(try YAMLEvents.parse(yaml))
            defer { for fault in composer.faults { reading.report(fault.complaint, line: fault.line) } }
            let root = try composer.document()
            if let entries = root.entries { return entries }
            let complaint = root.isNull ? "the file holds no settings" : "the file is not a mapping of keys"
            reading.report(Complaint(complaint, "Begin with 'version: 1'."), line: root.line)
        } catch {
            reading.report(error.complaint, line: error.line)
        }
        return nil
    }
}
