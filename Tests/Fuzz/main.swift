// `Fuzz` lists the targets. `Fuzz TARGET CORPUS [libFuzzer's flags]` fuzzes one; `Fuzz TARGET FILE` replays a finding.
import Glibc
import Text

typealias TestOneInput = @convention(c) (UnsafePointer<UInt8>?, Int) -> Int32
typealias ArgumentList = UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>

@_silgen_name("LLVMFuzzerRunDriver")
func runDriver(_ count: UnsafeMutablePointer<Int32>, _: UnsafeMutablePointer<ArgumentList>, _: TestOneInput) -> Int32

enum Chosen {
    static let target = Target.all.first { $0.name == CommandLine.arguments.dropFirst().first }
}

@_cdecl("LLVMFuzzerTestOneInput")
func testOneInput(_ start: UnsafePointer<UInt8>?, _ count: Int) -> Int32 {
    Chosen.target?.test(Bytes(UnsafeBufferPointer(start: start, count: count)))
    return 0
}

guard let target = Chosen.target, CommandLine.argc > 2 else {
    print(Target.all.map(\.name).joined(separator: " "))
    exit(CommandLine.argc == 1 ? 0 : 2)
}

let corpus = CommandLine.arguments[2]
mkdir(corpus, 0o755)
for (number, seed) in target.seeds.enumerated() {
    guard let file = fopen("\(corpus)/seed-\(number)", "w") else { break }
    fwrite(seed, 1, seed.count, file)
    fclose(file)
}

// libFuzzer gets every argument but the target's name.
var (count, arguments) = (CommandLine.argc - 1, CommandLine.unsafeArgv + 1)
arguments[0] = CommandLine.unsafeArgv[0]
exit(runDriver(&count, &arguments) { testOneInput($0, $1) })
