/// A YAML value with its aliases and merge keys resolved. Scalars stay text: the key they belong to gives them a type.
struct YAMLNode {
    enum Content {
        case null
        case scalar(String)
        case sequence([YAMLNode])
        case mapping([Entry])
    }

    struct Entry {
        let key: String
        let line: Int
        let value: YAMLNode
    }

    let content: Content
    let line: Int

    var isNull: Bool { if case .null = content { true } else { false } }
    var scalar: String? { if case .scalar(let text) = content { text } else { nil } }
    var items: [YAMLNode]? { if case .sequence(let items) = content { items } else { nil } }
    var entries: [Entry]? { if case .mapping(let entries) = content { entries } else { nil } }
}
