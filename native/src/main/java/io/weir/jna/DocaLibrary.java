package io.weir.jna;

import com.sun.jna.Function;
import com.sun.jna.FunctionMapper;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import io.weir.spi.Text;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/** A loaded exporter library of DOCA 3.3 or later. Never unloaded. */
final class DocaLibrary {
  private static final String EXPORTER = "doca_telemetry_exporter";
  static final String FILE = "lib" + EXPORTER + ".so";

  private static final int RTLD_NOW_GLOBAL = 0x2 | 0x100;
  private static final String UPGRADE =
      " Install the Telemetry Exporter of DOCA 3.3 or later, or set doca.library to its path.";

  // JNA closes a library that becomes unreachable, and DOCA's threads might outlive that.
  private static final Map<String, NativeLibrary> LOADED = new HashMap<>();

  private final String name;
  private final NativeLibrary exporter;

  private DocaLibrary(String name) throws IOException {
    this.name = Text.quote(name);
    this.exporter = open(name);
    require("metrics_add_counter"); // Metrics are the newest part of what Weir calls.
    String version = text("doca_version_runtime").orElse("");
    if (version.matches("([0-2]|3\\.[0-2])\\..*")) {
      throw new IOException(this.name + " is from DOCA " + Text.printable(version) + "." + UPGRADE);
    }
  }

  /**
   * Loads and checks a library. Starts nothing, and disturbs no other that is in use.
   *
   * @param named the file or its folder, or empty for the system's
   */
  static synchronized DocaLibrary load(Optional<Path> named) throws IOException {
    Optional<Path> file = named.isPresent() ? Optional.of(named(named.get())) : installed();
    if (Jna.FAILURE.isPresent()) {
      throw new IOException(Jna.FAILURE.get());
    }
    Optional<Path> common = file.flatMap(it -> in(it.resolveSibling(""), "libdoca_common.so"));
    if (common.isPresent()) {
      open(common.get().toString());
    }
    // Given a bare name, JNA asks the linker, and then tries each version in the linker's folders.
    return new DocaLibrary(file.map(Path::toString).orElse(EXPORTER));
  }

  private static NativeLibrary open(String name) throws IOException {
    FunctionMapper prefix = (library, method) -> Doca.PREFIX + method.getName();
    Map<String, ?> options =
        Map.of(Library.OPTION_OPEN_FLAGS, RTLD_NOW_GLOBAL, Library.OPTION_FUNCTION_MAPPER, prefix);
    try {
      return LOADED.computeIfAbsent(name, unused -> NativeLibrary.getInstance(name, options));
    } catch (UnsatisfiedLinkError e) {
      throw new IOException(explain(name, e), e);
    }
  }

  /** After a heading, JNA gives the linker's reason for each attempt, and then its own. */
  private static String explain(String name, UnsatisfiedLinkError failure) {
    return failure
        .toString()
        .lines()
        .skip(1)
        .filter(line -> !line.startsWith("Native library") && !line.startsWith(FILE + ": cannot"))
        .findFirst()
        .map(
            reason ->
                "Cannot load %s: %s. Check that it is DOCA's library for this machine, and that"
                        .formatted(Text.quote(name), Text.printable(reason))
                    + " ldconfig or LD_LIBRARY_PATH leads to libdoca_common.so and CollectX.")
        .orElse(
            "Cannot find %s in LD_LIBRARY_PATH, /opt/mellanox/doca or the linker's folders.%s"
                .formatted(FILE, UPGRADE));
  }

  /** Points {@link Doca} at this library. Nothing of another may be live. */
  void bind() {
    Native.unregister(Doca.class);
    Native.register(Doca.class, exporter);
  }

  /** Returns whether this release has a function, named without the common prefix. */
  boolean has(String function) {
    return find(Doca.PREFIX + function).isPresent();
  }

  /** Calls a function that {@link Doca} does not map, and throws unless it succeeds. */
  void call(String function, @Nullable Object... arguments) throws IOException {
    check(function, require(function).invokeInt(arguments));
  }

  /** Calls a function that returns nothing. */
  void set(String function, Object... arguments) throws IOException {
    require(function).invokeVoid(arguments);
  }

  /** Throws unless a call succeeded. */
  void check(String function, int result) throws IOException {
    if (result != Doca.SUCCESS) {
      throw failure(function, result);
    }
  }

  IOException failure(String function, int result) {
    String error = text("doca_error_get_name", result).orElse("error " + result);
    return new IOException(
        "%s%s failed with %s. Set CLX_API_LOG_LEVEL=7 to see DOCA's own log."
            .formatted(Doca.PREFIX, function, Text.printable(error)));
  }

  private Function require(String function) throws IOException {
    String symbol = Doca.PREFIX + function;
    return find(symbol)
        .orElseThrow(() -> new IOException(name + " lacks the function " + symbol + "." + UPGRADE));
  }

  private Optional<String> text(String symbol, Object... arguments) {
    return find(symbol).map(function -> function.invokeString(arguments, false));
  }

  /** The linker also searches what the library depends on, such as DOCA's common library. */
  private Optional<Function> find(String symbol) {
    try {
      return Optional.of(exporter.getFunction(symbol));
    } catch (UnsatisfiedLinkError absent) {
      return Optional.empty();
    }
  }

  /** Returns the exporter library that a setting names: the file, or the one in the folder. */
  private static Path named(Path setting) throws IOException {
    Path path = setting.toAbsolutePath();
    return (Files.isRegularFile(path) ? Optional.of(path) : in(path, FILE))
        .orElseThrow(
            () ->
                new IOException(
                    "Found no library at %s. Set doca.library to %s or to the folder that holds it."
                        .formatted(Text.quote(path.toString()), FILE)));
  }

  /** Returns a library in a folder, under any version suffix. */
  static Optional<Path> in(Path folder, String name) {
    // Opening a FIFO as a folder would block.
    if (!Files.isDirectory(folder)) {
      return Optional.empty();
    }
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, name + "{,.[0-9]*}")) {
      // The shortest name is the link that the system prefers.
      return StreamSupport.stream(files.spliterator(), false)
          .filter(Files::isRegularFile)
          .min(Comparator.comparingInt(file -> file.toString().length()));
    } catch (IOException | DirectoryIteratorException unreadable) {
      return Optional.empty();
    }
  }

  /**
   * JNA's search would not do: it finds no versioned name in {@code LD_LIBRARY_PATH}, and nothing
   * in DOCA's own folder until {@code ldconfig} has run.
   */
  private static Optional<Path> installed() {
    String searchPath = Objects.requireNonNullElse(System.getenv("LD_LIBRARY_PATH"), "");
    String cpu = System.getProperty("os.arch").replace("amd64", "x86_64");
    return Stream.concat(
            Arrays.stream(searchPath.split(":")).filter(folder -> folder.startsWith("/")),
            Stream.of("/opt/mellanox/doca/lib/" + cpu + "-linux-gnu", "/opt/mellanox/doca/lib64"))
        .flatMap(folder -> in(Path.of(folder), FILE).stream())
        .findFirst();
  }
}
