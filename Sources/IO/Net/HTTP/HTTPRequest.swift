import Text

/// Header fields in the order they came. Names are kept in lower case.
package struct HTTPHeaders: Equatable, Sendable {
    private var fields: [FormFields.Field] = []

    package init(_ pairs: KeyValuePairs<String, String> = [:]) {
        for (name, value) in pairs { add(name, value) }
    }

    package mutating func add(_ name: String, _ value: String) {
        fields.append(.init(name: name.asciiLowercased, value: value))
    }

    /// By lower-case name. Repeated fields are joined as one list.
    package subscript(name: String) -> String? {
        var joined: String?
        for field in fields where field.name.isExactly(name) {
            joined = joined.map { $0 + (name == "cookie" ? "; " : ", ") + field.value } ?? field.value
        }
        return joined
    }

    /// The items of a comma-separated field.
    package func list(_ name: String) -> [String] { self[name]?.fields(separatedBy: ",").map(\.trimmed) ?? [] }
}

/// A query string or a form body.
package struct FormFields: Equatable, Sendable {
    package struct Field: Equatable, Sendable {
        package let name: String
        package let value: String
    }

    package let fields: [Field]

    /// A part whose escapes are not UTF-8 is kept as it was written.
    package init(_ encoded: String) {
        func decode(_ text: String) -> String { text.replacingBytes(of: "+", with: " ").percentDecoded ?? text }
        fields = encoded.fields(separatedBy: "&").filter { !$0.isEmpty }.map { pair in
            let (name, value) = pair.cut(at: "=") ?? (pair, "")
            return Field(name: decode(name), value: decode(value))
        }
    }

    package subscript(name: String) -> String? { fields.first { $0.name.isExactly(name) }?.value }
}

package struct HTTPRequest: Equatable, Sendable {
    package var method: String
    /// Still percent-encoded.
    package var path: String
    package var query: FormFields
    package var headers: HTTPHeaders
    package var body: Bytes

    package init(method: String, target: String, headers: HTTPHeaders = HTTPHeaders(), body: Bytes = []) {
        // RFC 9112 lets a client give the whole URL.
        let target = target.begins(with: "/") ? target : Endpoint(target)?.target ?? target
        let (path, query) = target.cut(at: "?") ?? (target, "")
        self.method = method
        self.path = path
        self.query = FormFields(query)
        self.headers = headers
        self.body = body
    }

    /// In lower case, without parameters such as the charset.
    package var contentType: String? {
        headers["content-type"].map { ($0.cut(at: ";")?.before ?? $0).trimmed.lowercased() }
    }

    package var wantsWebSocket: Bool { headers.list("upgrade").contains { $0.lowercased() == "websocket" } }

    package func cookie(_ name: String) -> String? {
        headers["cookie"]?.fields(separatedBy: ";").lazy.compactMap { $0.trimmed.removing(prefix: name + "=") }.first
    }
}
