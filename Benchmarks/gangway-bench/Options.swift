import Text

struct Options {
    var works: [String] = []
    var subjects: [String] = []
    var rounds = 3
    /// Nil leaves each work its own size.
    var subscribers: Int?
    var messages: Int?
    /// Another build of the gateway, which runs each of our trials too.
    var baseline: String?
    var wantsHelp = false

    init(_ arguments: ArraySlice<String>) throws {
        var rest = arguments
        while let flag = rest.popFirst() {
            func value() throws -> String {
                guard let value = rest.popFirst() else { throw Failure("\(flag) needs a value") }
                return value
            }
            func count() throws -> Int {
                guard let count = Int(try value()), (1...1_000_000).contains(count) else {
                    throw Failure("\(flag) needs a number from 1 to 1000000")
                }
                return count
            }
            switch flag {
            case "--work": works += try value().fields(separatedBy: ",")
            case "--subject": subjects += try value().fields(separatedBy: ",")
            case "--rounds": rounds = try count()
            case "--subscribers": subscribers = try count()
            case "--messages": messages = try count()
            case "--against": baseline = try value()
            case "--help", "-h": wantsHelp = true
            default: throw Failure("unknown option '\(flag)'")
            }
        }
    }

    static var usage: String {
        """
        Usage: gangway-bench [OPTION]...

        Measures Gangway and its rivals on loopback, on servers that it starts itself.

          --work A,B        only these works
          --subject A,B     only these subjects
          --rounds N        how often to repeat each trial (default 3)
          --subscribers N   instead of the work's own number
          --messages N      instead of the work's own number
          --against PATH    compare with another build of gangway, instead of with the rivals

        $GANGWAY and $MOSQUITTO name other programs than the gangway beside this one and the system's broker.

        Works:
        \(Catalog.works.map { "  \($0.name): \($0.summary)" }.joined(separator: "\n"))
        """
    }
}
