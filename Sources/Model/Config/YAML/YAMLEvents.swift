import CYAML
import Text

/// libyaml's parser, as a list of events.
enum YAMLEvents {
    struct Event {
        enum Kind {
            case documentStart
            case scalar(String, isPlain: Bool)
            case alias(String)
            case sequenceStart, mappingStart, end
        }

        let kind: Kind
        let line: Int
        var anchor: String?
        var tag: String?
    }

    struct Failure: Error {
        let line: Int
        let complaint: Complaint
    }

    private static let deepest = 32

    static func parse(_ bytes: Bytes) throws(Failure) -> [Event] {
        // libyaml keeps the address of both the parser and its input.
        let parser = UnsafeMutablePointer<yaml_parser_t>.allocate(capacity: 1)
        let input = UnsafeMutablePointer<UInt8>.allocate(capacity: bytes.count + 1)
        input.initialize(from: bytes, count: bytes.count)
        yaml_parser_initialize(parser)
        yaml_parser_set_input_string(parser, input, bytes.count)
        defer {
            yaml_parser_delete(parser)
            parser.deallocate()
            input.deallocate()
        }

        var events: [Event] = []
        var depth = 0
        while true {
            var raw = yaml_event_t()
            guard yaml_parser_parse(parser, &raw) == 1 else { throw failure(of: parser.pointee, in: bytes) }
            defer { yaml_event_delete(&raw) }
            if raw.type == YAML_STREAM_END_EVENT { return events }
            guard let event = event(from: raw) else { continue }
            switch event.kind {
            case .sequenceStart, .mappingStart: depth += 1
            case .end: depth -= 1
            case .documentStart, .scalar, .alias: break
            }
            guard depth <= deepest else {
                throw Failure(
                    line: event.line,
                    complaint: Complaint("values are nested more than \(deepest) deep", "No setting needs that many."))
            }
            events.append(event)
        }
    }

    private static func event(from raw: yaml_event_t) -> Event? {
        func text(_ pointer: UnsafeMutablePointer<UInt8>?) -> String? { pointer.map { String(cString: $0) } }
        let line = raw.start_mark.line + 1
        switch raw.type {
        case YAML_DOCUMENT_START_EVENT:
            return Event(kind: .documentStart, line: line)
        case YAML_ALIAS_EVENT:
            return Event(kind: .alias(text(raw.data.alias.anchor) ?? ""), line: line)
        case YAML_SCALAR_EVENT:
            let scalar = raw.data.scalar
            let value = String(decoding: UnsafeBufferPointer(start: scalar.value, count: scalar.length), as: UTF8.self)
            let kind = Event.Kind.scalar(value, isPlain: scalar.style == YAML_PLAIN_SCALAR_STYLE)
            return Event(kind: kind, line: line, anchor: text(scalar.anchor), tag: text(scalar.tag))
        case YAML_SEQUENCE_START_EVENT:
            let start = raw.data.sequence_start
            return Event(kind: .sequenceStart, line: line, anchor: text(start.anchor), tag: text(start.tag))
        case YAML_MAPPING_START_EVENT:
            let start = raw.data.mapping_start
            return Event(kind: .mappingStart, line: line, anchor: text(start.anchor), tag: text(start.tag))
        case YAML_SEQUENCE_END_EVENT, YAML_MAPPING_END_EVENT:
            return Event(kind: .end, line: line)
        default:
            return nil
        }
    }

    private static func hasNoBreakSpace(_ line: ArraySlice<UInt8>) -> Bool {
        String(decoding: line.prefix { $0 != "#" }, as: UTF8.self).unicodeScalars.contains("\u{A0}")
    }

    /// libyaml says what it expected. The line itself usually shows why, but is not quoted, as it may hold a secret.
    private static func failure(of parser: yaml_parser_t, in bytes: Bytes) -> Failure {
        let problem = parser.problem.map { String(cString: $0) } ?? "out of memory"
        if parser.error == YAML_READER_ERROR {
            return Failure(
                line: bytes.prefix(parser.problem_offset).count { $0 == "\n" } + 1,
                complaint: Complaint("not UTF-8 text: \(problem)", "Save the file as UTF-8."))
        }
        let lines = bytes.split(omittingEmptySubsequences: false) { $0 == "\n" }
        let text = lines.dropFirst(parser.problem_mark.line).first ?? []
        let line = parser.problem_mark.line + 1
        if text.prefix(while: \.isSpace).contains(where: { $0 == "\t" }) || problem.contains(text: "tab character") {
            return Failure(line: line, complaint: Complaint("a tab is used to indent", "YAML allows only spaces."))
        }
        if text.starts(with: "```".utf8) {
            return Failure(line: line, complaint: Complaint("a Markdown code fence is not YAML", "Delete the line."))
        }
        // The parser notices this a line or so after it.
        if let index = lines.prefix(line).lastIndex(where: hasNoBreakSpace) {
            let complaint = Complaint("malformed YAML at or after a no-break space", "Type a plain space in its place.")
            return Failure(line: index + 1, complaint: complaint)
        }
        let context = parser.context.map { " \(String(cString: $0)) from line \(parser.context_mark.line + 1)" } ?? ""
        let remedy =
            text.dropFirst(parser.problem_mark.column).first == UInt8(ascii: "{")
            ? "Put quotes round a value that holds {room} or ${VAR}."
            : "Check the indentation and brackets, and put quotes round a value that holds any of { } [ ] : # * & @ %."
        return Failure(line: line, complaint: Complaint("malformed YAML: \(problem)\(context)", remedy))
    }
}
