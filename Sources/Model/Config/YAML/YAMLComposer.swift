import Text

/// Builds the tree of one YAML document from its events.
struct YAMLComposer {
    /// In values, counting each alias as all that it stands for.
    private static let largestExpansion = 500_000

    private var events: ArraySlice<YAMLEvents.Event>
    private var anchors: [String: (node: YAMLNode, size: Int)] = [:]
    private var size = 0
    /// Faults that leave the rest of the document readable.
    private(set) var faults: [YAMLEvents.Failure] = []

    init(_ events: [YAMLEvents.Event]) { self.events = events[...] }

    mutating func document() throws(YAMLEvents.Failure) -> YAMLNode {
        let root = try node() ?? YAMLNode(content: .null, line: 1)
        while let line = events.first?.line, let next = try node() {
            if !next.isNull { fault(line, "a second YAML document begins here", "Remove the '---' to join the two.") }
        }
        return root
    }

    /// Nil at the end of a collection or of the file.
    private mutating func node() throws(YAMLEvents.Failure) -> YAMLNode? {
        guard let event = events.popFirst() else { return nil }
        let sizeBefore = size
        size += 1
        let content: YAMLNode.Content
        switch event.kind {
        case .documentStart: return try node()
        case .end: return nil
        case .alias(let name): return try expand(alias: name, at: event.line)
        case .scalar(let text, let isPlain):
            size += text.utf8.count / 16
            content = isPlain && ["", "~", "null", "Null", "NULL"].contains(text) ? .null : .scalar(text)
        case .sequenceStart:
            var items: [YAMLNode] = []
            while let item = try node() { items.append(item) }
            content = .sequence(items)
        case .mappingStart: content = .mapping(try entries())
        }
        if let tag = event.tag, !tag.begins(with: "tag:yaml.org,2002:") {
            fault(event.line, "a value that starts with '!' is a YAML tag, and none is known", "Put quotes round it.")
        }
        let node = YAMLNode(content: content, line: event.line)
        if let anchor = event.anchor { anchors[anchor] = (node, size - sizeBefore) }
        return node
    }

    private mutating func expand(alias name: String, at line: Int) throws(YAMLEvents.Failure) -> YAMLNode {
        guard let anchor = anchors[name] else {
            let remedy = "Define the anchor above it, or put quotes round a value that starts with '*'."
            throw .init(line: line, complaint: Complaint("an alias names no finished anchor", remedy))
        }
        size += anchor.size
        guard size <= Self.largestExpansion else {
            let complaint = "aliases expand to more than \(Self.largestExpansion) values"
            throw .init(line: line, complaint: Complaint(complaint, "Use fewer aliases of aliases."))
        }
        return anchor.node
    }

    private mutating func entries() throws(YAMLEvents.Failure) -> [YAMLNode.Entry] {
        var own: [YAMLNode.Entry] = []
        var merged: [YAMLNode.Entry] = []
        var lines: [String: Int] = [:]
        while let keyNode = try node(), let value = try node() {
            guard let key = keyNode.scalar else {
                fault(keyNode.line, "a key is not text", "Put quotes round it, as in \"{room}\".")
                continue
            }
            if key == "<<" {
                for source in value.items ?? [value] {
                    if source.entries == nil { fault(keyNode.line, "'<<' merges only mappings", "Write <<: *anchor.") }
                    merged += source.entries ?? []
                }
            } else if let first = lines[key] {
                fault(keyNode.line, "duplicate key '\(key.excerpt)', first on line \(first)", "Keep one of the two.")
            } else {
                lines[key] = keyNode.line
                own.append(YAMLNode.Entry(key: key, line: keyNode.line, value: value))
            }
        }
        // A mapping's own keys win over merged ones, and an earlier source over a later.
        return own + merged.filter { lines.updateValue($0.line, forKey: $0.key) == nil }
    }

    private mutating func fault(_ line: Int, _ complaint: String, _ remedy: String) {
        faults.append(.init(line: line, complaint: Complaint(complaint, remedy)))
    }
}
