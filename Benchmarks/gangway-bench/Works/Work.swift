import Glibc

/// One kind of load, put on Gangway and on whatever it is compared with.
protocol Work {
    var name: String { get }
    var summary: String { get }

    func trials(_ options: Options) -> [Trial]
}

/// A work on one subject. Every round of it gets a new stage, and so new servers.
struct Trial {
    let subject: String
    let isRival: Bool
    /// All trials of a work give the same figures in the same order.
    let run: (Stage) throws -> [Figure]

    /// The same trial on another build of the gateway, as its rival.
    func asBaseline(_ program: String) -> Trial {
        Trial(subject: "baseline", isRival: true) { stage in
            stage.gangway = program
            return try run(stage)
        }
    }
}

struct Figure: CustomStringConvertible {
    let name: String
    let value: Double
    let unit: String
    /// Subjects are compared by their first figure, and by any other that says so.
    var isCompared = false

    var description: String { "\(name) \(value.threeDigits) \(unit)" }
}

extension Double {
    /// Three significant digits, or all those before the point.
    var threeDigits: String {
        guard isFinite, self != 0 else { return description }
        let decimals = Int32(Swift.max(0, 2 - log10(magnitude).rounded(.down)))
        var text = [CChar](repeating: 0, count: 32)
        _ = withVaList([decimals, self]) { vsnprintf(&text, 32, "%.*f", $0) }
        return String(decoding: text.prefix { $0 != 0 }.map(UInt8.init), as: UTF8.self)
    }
}
