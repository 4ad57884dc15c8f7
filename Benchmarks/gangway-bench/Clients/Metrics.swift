import Text

/// What a gateway's `/metrics` said at one moment.
struct Metrics {
    private let lines: [String]

    init(port: UInt16) throws {
        let admin = try Socket(port: port)
        try admin.get("/metrics")
        lines = try admin.receive(atMost: 65_536).text?.fields(separatedBy: "\n") ?? []
    }

    /// By its name after `gangway_`, with any labels. NaN if there is no such series.
    subscript(series: String) -> Double {
        lines.compactMap { $0.removing(prefix: "gangway_\(series) ").flatMap(Double.init) }.first ?? .nan
    }
}
