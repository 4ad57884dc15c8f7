import Text

/// One parser, a few inputs to start from, and what must hold for every input. A trap is a finding too.
struct Target: Sendable {
    let name: String
    let seeds: [Bytes]
    let test: @Sendable (Bytes) -> Void

    init(_ name: String, binarySeeds: [Bytes], test: @escaping @Sendable (Bytes) -> Void) {
        (self.name, seeds, self.test) = (name, binarySeeds, test)
    }

    init(_ name: String, seeds: [String], test: @escaping @Sendable (Bytes) -> Void) {
        self.init(name, binarySeeds: seeds.map { Bytes($0) }, test: test)
    }

    /// For a parser that takes a string.
    init(_ name: String, seeds: [String], text test: @escaping @Sendable (String) -> Void) {
        self.init(name, seeds: seeds, test: { test(String(decoding: $0, as: UTF8.self)) })
    }
}

// `precondition` would lose its message in a release build.
func expect(_ condition: Bool, _ what: @autoclosure () -> String, file: StaticString = #fileID, line: UInt = #line) {
    if !condition { fatalError(what(), file: file, line: line) }
}

func expect<Value: Equatable>(_ found: Value, is wanted: Value, file: StaticString = #fileID, line: UInt = #line) {
    expect(found == wanted, "\(found) is not \(wanted)", file: file, line: line)
}

extension Bytes {
    /// As a network might deliver them, in pieces whose size the input decides.
    var pieces: [ArraySlice<UInt8>] {
        let size = 1 + count % 7
        return stride(from: 0, to: count, by: size).map { self[$0...].prefix(size) }
    }
}
