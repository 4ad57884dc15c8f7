extension Command {
    static var overview: String {
        """
        Gangway carries likes, reactions, presence and location between MQTT devices and apps.

        Usage: gangway COMMAND [FLAGS]

        Commands:
        \(table(all.map { ($0.name, $0.summary) }))

        Flags:
        \(table([("-h, --help", "Show this, or after a command its flags"), ("--version", "Show the version")]))

        Exit status: 0 for success, 1 for a failure, 2 for bad usage or configuration.
        """
    }

    var usage: String {
        (["gangway", name] + flags.map { $0.isRequired ? $0.brief : "[\($0.brief)]" } + operands).joined(separator: " ")
    }

    var help: String {
        """
        \(summary).

        Usage: \(usage)

        Flags:
        \(Self.table(flags.map { ($0.synopsis, $0.help) }))

        Example:
          \(example)
        """
    }

    private static func table(_ rows: [(term: String, meaning: String)]) -> String {
        let width = rows.map(\.term.count).max() ?? 0
        return rows.map { "  " + $0.term + String(repeating: " ", count: width + 2 - $0.term.count) + $0.meaning }
            .joined(separator: "\n")
    }
}

extension Flag {
    fileprivate var brief: String { [short ?? name, placeholder].compactMap { $0 }.joined(separator: " ") }

    var synopsis: String {
        [short.map { $0 + "," }, name, placeholder].compactMap { $0 }.joined(separator: " ")
    }
}
