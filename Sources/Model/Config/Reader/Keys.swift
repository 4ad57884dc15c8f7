/// Reads those keys of a section that all behave alike on a reload.
package struct Keys {
    let section: Section
    let reload: KnownKey.Reload

    // MARK: Values

    package func value<Value>(_ key: String, _ type: ValueType<Value>) -> Value? { value(key, type, isRequired: false) }

    /// Leaves the default in place when the key is absent.
    package func set<Value>(_ setting: inout Value, _ key: String, _ type: ValueType<Value>) {
        if let value = value(key, type) { setting = value }
    }

    package func require<Value>(_ key: String, _ type: ValueType<Value>) -> Value? {
        value(key, type, isRequired: true)
    }

    private func value<Value>(_ key: String, _ type: ValueType<Value>, isRequired: Bool) -> Value? {
        do {
            let node = section.ask(key, type.shape, reload, isRequired: isRequired)?.value
            if let node, !node.isNull, let value = try type.read(node, section.reading) { return value }
            if isRequired { section.complain(about: key, "is missing", "Give \(type.expected).") }
        } catch {
            section.complain(about: key, error.text, error.remedy)
        }
        return nil
    }

    // MARK: Sections

    /// A section that turns something on: nil when the key is absent. A key with nothing under it is an empty section.
    package func section<Result>(_ key: String, _ body: (Section) -> Result?) -> Result? {
        guard let entry = section.ask(key, .section(), reload) ?? surveyed(key) else { return nil }
        return section.enter(entry, as: [key], reload, body)
    }

    /// A section that may be written as just the value of its key `shorthand`.
    package func section<Result>(_ key: String, shorthand: String, _ body: (Section) -> Result?) -> Result? {
        guard var entry = section.ask(key, .section(shorthand: shorthand), reload) ?? surveyed(key) else { return nil }
        if entry.value.scalar != nil, !entry.value.isNull {
            let only = YAMLNode.Entry(key: shorthand, line: entry.line, value: entry.value)
            entry = YAMLNode.Entry(
                key: key, line: entry.line, value: YAMLNode(content: .mapping([only]), line: entry.line))
        }
        return section.enter(entry, as: [key], reload, body)
    }

    /// A section that only gathers keys, and so is read as empty when it is absent.
    package func group(_ key: String, _ body: (Section) -> Void) {
        section.enter(section.ask(key, .section(), reload) ?? empty(key), as: [key], reload, body)
    }

    /// A list of sections. With a `shorthand`, an item may be just the value of that key.
    package func list<Item>(_ key: String, shorthand: String? = nil, _ body: (Section) -> Item?) -> [Item] {
        guard let node = (section.ask(key, .list(.section(shorthand: shorthand)), reload) ?? surveyed(key))?.value,
            !node.isNull || section.reading.isSurvey
        else { return [] }
        return (node.items ?? [node]).compactMap { item in
            var item = item
            if let shorthand, item.scalar != nil {
                item = YAMLNode(
                    content: .mapping([.init(key: shorthand, line: item.line, value: item)]), line: item.line)
            }
            return section.enter(YAMLNode.Entry(key: key, line: item.line, value: item), as: [key, "[]"], reload, body)
        }
    }

    /// Every key as the name of a section of its own.
    package func eachSection(_ body: (_ name: String, Section) -> Void) {
        section.askForAll()
        _ = section.ask("*", .section(), reload)
        for entry in surveyed("*").map({ [$0] }) ?? section.entries {
            section.enter(entry, as: ["*"], reload) { body(entry.key, $0) }
        }
    }

    private func surveyed(_ key: String) -> YAMLNode.Entry? { section.reading.isSurvey ? empty(key) : nil }

    private func empty(_ key: String) -> YAMLNode.Entry {
        YAMLNode.Entry(key: key, line: section.line, value: YAMLNode(content: .null, line: section.line))
    }
}
