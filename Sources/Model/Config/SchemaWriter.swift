import JSON

extension [KnownKey] {
    /// A JSON Schema for editors, made from the keys that the reader asks for. It knows names and types; the rules
    /// between keys are left to `gangway check`.
    package var schema: JSONObject {
        var schema: JSONObject = [
            "$schema": "http://json-schema.org/draft-07/schema#", "title": "Gangway's bridge.yml",
        ]
        schema.fields += SchemaWriter(keys: self).section(at: []).fields
        schema["patternProperties"] = (["^x-": true] as JSONObject).json
        return schema
    }
}

private struct SchemaWriter {
    /// Any value may be a variable.
    private static var variable: JSONObject { ["type": "string", "pattern": #"\$\{"#] }
    private static var scalar: JSONObject { ["type": ["string", "number", "boolean"]] }

    let keys: [KnownKey]

    func section(at path: [String]) -> JSONObject {
        let children = keys.filter { $0.path.dropLast().elementsEqual(path) }
        var properties = JSONObject()
        for key in children {
            // A key with nothing after it counts as left out.
            properties[key.path[path.count]] = either([schema(of: key.shape, at: key.path), ["type": "null"]]).json
        }
        let anyName = properties["*"]
        properties["*"] = nil
        let required = children.filter(\.isRequired).map { $0.path[path.count] }
        return [
            "type": "object", "properties": properties, "required": required.isEmpty ? nil : required,
            "additionalProperties": anyName ?? JSONValue.bool(false),
        ]
    }

    private func schema(of shape: KnownKey.Shape, at path: [String]) -> JSONObject {
        func text(_ pattern: String) -> JSONObject { ["type": "string", "pattern": pattern] }
        func quantity(_ units: String) -> JSONObject {
            either([["type": "number"], text("^ *[+]?[0-9._]+ *(\(units))? *$"), Self.variable])
        }
        switch shape {
        case .text, .path: return Self.scalar
        case .boolean:
            return either([["type": "boolean"], ["enum": ["true", "false", "yes", "no", "on", "off"]], Self.variable])
        case .number: return either([["type": "number"], text("^[-+0-9.eE]+$"), Self.variable])
        case .duration: return quantity("ms|s|m|min|h|d")
        case .size: return quantity("([kKmMgG]i?)?[bB]")
        case .integer(let range):
            return either([
                ["type": "integer", "minimum": range.lowerBound, "maximum": range.upperBound], text("^[0-9_]+$"),
                Self.variable,
            ])
        case .choice(let words): return either([["enum": words], Self.variable])
        case .secret:
            let file: JSONObject = [
                "type": "object", "properties": ["file": Self.scalar] as JSONObject, "required": ["file"],
                "additionalProperties": false,
            ]
            return either([Self.scalar, file])
        case .table(let value): return ["type": "object", "additionalProperties": schema(of: value, at: path)]
        case .list(let item):
            let item = schema(of: item, at: path + ["[]"])
            return either([["type": "array", "items": item], item])
        case .section(let shorthand):
            return shorthand == nil ? section(at: path) : either([section(at: path), Self.scalar])
        }
    }

    private func either(_ choices: [JSONObject]) -> JSONObject {
        ["anyOf": choices.flatMap { $0["anyOf"]?.array ?? [$0.json] }]
    }
}
