import Doors
import Gateway
import Signals
import Tasks
import Text

extension Command {
    static let generate = Command(
        name: "generate",
        summary: "Print Mosquitto's ACL, the schema of bridge.yml, a door's API, the man page, or completions",
        flags: [.config, .deviceRoom],
        operands: [(["acl", "schema"] + ofDoors.keys.sorted() + ["man|bash|zsh|fish"]).joined(separator: "|")],
        example: "gangway generate acl --room lobby --room vans > gangway.acl"
    ) { arguments throws(UsageError) in
        if arguments.operands[0] == "acl" { return try printACL(arguments) }
        if arguments.has(.config) || arguments.has(.deviceRoom) {
            throw UsageError("--config and --room are only for 'generate acl'.")
        }
        if let write = ofDoors[arguments.operands[0]] { return Console.print(write(Gateway.version)) }
        return switch arguments.operands[0] {
        case "schema": Console.print(Configuration.knownKeys.schema.text)
        case "man": Console.print(manPage)
        case "bash": Console.print(bashCompletions)
        case "zsh": Console.print(zshCompletions)
        case "fish": Console.print(fishCompletions)
        default: throw UsageError("there is no '\(arguments.operands[0].excerpt)' to generate.")
        }
    }

    private static func printACL(_ arguments: Arguments) throws(UsageError) -> Int32 {
        let rooms = try arguments.all(.deviceRoom).map { text throws(UsageError) -> RoomName? in
            if text == "{room}" { return nil }
            guard let room = RoomName(text) else {
                throw UsageError("--room cannot be '\(text.excerpt)': \(RoomName.rule).")
            }
            return room
        }
        guard !rooms.isEmpty else { throw UsageError("--room is missing: name each room that devices may use.") }
        guard let configuration = arguments.loadConfiguration() else { return ExitStatus.badUsage }
        do {
            let acl = try BrokerACL(
                root: configuration.mqtt.presence.root, rooms: rooms,
                gatewayUser: configuration.mqtt.broker.username ?? "gangway", fleets: configuration.fleets)
            return Console.print(acl.text)
        } catch {
            Console.error("\(arguments.configPath): \(error).")
            return ExitStatus.badUsage
        }
    }

    private static var ofDoors: [String: (String) -> String] {
        Configuration.doorModules.reduce(into: [:]) { $0.merge($1.documents) { first, _ in first } }
    }

    private static var manPage: String {
        func roff(_ text: String) -> String {
            text.replacingBytes(of: "\\", with: "\\e").replacingBytes(of: "-", with: "\\-")
        }
        let commands = all.map { command in
            let flags = command.flags.map { ".TP\n.B \(roff($0.synopsis))\n\(roff($0.help))\n" }.joined()
            return
                ".SS \(roff(command.usage))\n\(roff(command.summary)).\n\(flags).PP\nExample: \(roff(command.example))"
        }
        return """
            .TH GANGWAY 1 "" "gangway \(Gateway.version)"
            .SH NAME
            gangway \\- carry likes, reactions, presence and location between MQTT devices and apps
            .SH SYNOPSIS
            .B gangway
            .I COMMAND
            .RI [ FLAGS ]
            .SH COMMANDS
            \(commands.joined(separator: "\n"))
            .SH FILES
            Every command reads bridge.yml in the current directory, unless \\-c names another file.
            The systemd unit uses /etc/gangway/bridge.yml, with variables from /etc/gangway/environment.
            .SH SIGNALS
            SIGHUP reloads the configuration. SIGTERM and SIGINT tell clients to reconnect, withdraw their presence, and stop.
            .SH EXIT STATUS
            0 for success, 1 for a failure, 2 for bad usage or configuration.
            .SH SEE ALSO
            .BR mosquitto (8),
            and the manual in /usr/share/doc/gangway.
            """
    }

    private static var bashCompletions: String {
        """
        _gangway() {
            local words
            case "${COMP_WORDS[COMP_CWORD - 1]}" in -c | --config) return ;; esac
            case "$COMP_CWORD,${COMP_WORDS[1]}" in
            1,*) words="\(all.map(\.name).joined(separator: " ")) --help --version" ;;
        \(all.map { "    *,\($0.name)) words=\"\(($0.flags.map(\.name) + ["--help"]).joined(separator: " "))\" ;;" }.joined(separator: "\n"))
            esac
            mapfile -t COMPREPLY < <(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}")
        }
        complete -o default -F _gangway gangway
        """
    }

    private static var zshCompletions: String {
        """
        #compdef gangway
        case "$CURRENT,$words[2]" in
        2,*) compadd -- \(all.map(\.name).joined(separator: " ")) --help --version ;;
        \(all.map { "*,\($0.name)) compadd -- \(($0.flags.map(\.name) + ["--help"]).joined(separator: " ")); _files ;;" }.joined(separator: "\n"))
        esac
        """
    }

    private static var fishCompletions: String {
        func quoted(_ text: String) -> String { "'" + text.replacingBytes(of: "'", with: "\\'") + "'" }
        return all.flatMap { command in
            ["complete -c gangway -f -n __fish_use_subcommand -a \(command.name) -d \(quoted(command.summary))"]
                + command.flags.map {
                    "complete -c gangway -n '__fish_seen_subcommand_from \(command.name)' -l \($0.name.dropFirst(2)) -d \(quoted($0.help))"
                }
        }.joined(separator: "\n")
    }
}

extension Flag {
    fileprivate static let deviceRoom = Flag(
        name: "--room", placeholder: "ROOM", isRepeatable: true,
        help: "For acl: a room that devices may use, or {room} for all. Repeat it for each")
}
