import JSON
import Signals

extension JSONObject {
    private static let mostProblemsNamed = 5

    /// Reads it as a section of bridge.yml is read, but without variables.
    package func read<Settings>(with read: (Section) -> Settings) throws(Refusal) -> Settings {
        let reading = Reading(file: "", environment: nil)
        let settings = Section.root(YAMLNode(json).entries ?? [], reading, read)
        let problems = reading.problems.prefix(Self.mostProblemsNamed).map { "\($0.complaint). \($0.remedy)" }
        guard problems.isEmpty else { throw Refusal(problems.joined(separator: " ")) }
        return settings
    }
}

extension YAMLNode {
    fileprivate init(_ value: JSONValue) {
        let content: Content =
            switch value {
            case .null: .null
            case .bool, .number, .string: .scalar(value.plainText)
            case .array(let items): .sequence(items.map(YAMLNode.init))
            // A section takes the first of a repeated key, and JSON the last.
            case .object(let object):
                .mapping(object.fields.reversed().map { Entry(key: $0.key, line: 1, value: YAMLNode($0.value)) })
            }
        self.init(content: content, line: 1)
    }
}
