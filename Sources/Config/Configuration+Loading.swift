import Text

extension Configuration {
    package static func load(path: String, environment: [String: String]) throws(ConfigProblems) -> Configuration {
        let yaml: Bytes
        do {
            yaml = try Bytes(contentsOfFile: path)
        } catch {
            let remedy =
                error.isMissing
                ? "Write one with `gangway init`, or name another with -c FILE." : "Check its path and permissions."
            throw ConfigProblems([
                ConfigProblem(file: path, line: nil, complaint: "cannot be read: \(error.reason)", remedy: remedy)
            ])
        }
        return try parse(yaml, path: path, environment: environment)
    }

    /// `path` is what problems cite, and where relative paths start.
    package static func parse(
        _ yaml: Bytes, path: String, environment: [String: String]
    ) throws(ConfigProblems) -> Configuration {
        let reading = Reading(file: path, environment: environment)
        let configuration = topLevel(of: yaml, reading).map { Section.root($0, reading, Configuration.init) }
        guard let configuration, reading.problems.isEmpty else { throw ConfigProblems(reading.problems) }
        return configuration
    }

    /// Every key that a file may hold, found by asking the code that reads one.
    package static var knownKeys: [KnownKey] {
        let reading = Reading(file: "", environment: [:], isSurvey: true)
        _ = Section.root([], reading, Configuration.init)
        return reading.knownKeys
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
