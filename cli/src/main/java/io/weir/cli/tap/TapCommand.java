package io.weir.cli.tap;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.function.Predicate.not;
import static java.util.stream.Collectors.joining;

import io.weir.cli.common.Messages;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code weir tap}. */
@Command(
    name = "tap",
    description = "Print a value for LD_PRELOAD: the tap, and then what that variable holds now.",
    footer = "%nExample: LD_PRELOAD=$(weir tap) WEIR_TAP_DIR=/dev/shm/weir vllm serve ...")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class TapCommand implements Callable<Integer> {
  public static final String TRANSPORTS_HELP =
      "Also report UCX's transports, through a second library.";

  @Spec CommandSpec spec;

  @Option(
      names = "--copy-to",
      paramLabel = "DIR",
      description = "Copy both libraries to this folder first, and print the path there.")
  @Nullable Path folder;

  @Option(names = "--transports", description = TRANSPORTS_HELP)
  boolean transports;

  @Override
  public Integer call() throws IOException {
    Optional<String> missing = whyMissing(transports || folder != null);
    if (missing.isPresent()) {
      throw new IllegalStateException(missing.get());
    }
    List<Path> files = files(transports);
    if (folder != null) {
      Path target = folder.toAbsolutePath();
      copyAllTo(target);
      files = files.stream().map(file -> target.resolve(file.getFileName())).toList();
    }
    if (files.get(0).toString().matches("(?s).*[ :].*")) {
      Messages.print(
          spec.commandLine().getErr(),
          "warning: LD_PRELOAD cannot hold a path with a space or a colon. Use --copy-to with"
              + " another folder, or weir run.");
    }
    // The tap must come before NIXL, which an image may preload.
    String preloaded = System.getenv().getOrDefault("LD_PRELOAD", "");
    Stream<String> all =
        Stream.concat(files.stream().map(Path::toString), Stream.of(preloaded.split("[ :]", -1)));
    spec.commandLine()
        .getOut()
        .println(all.filter(not(String::isEmpty)).distinct().collect(joining(":")));
    return 0;
  }

  /** Returns the paths of the tap's libraries, in the order for {@code LD_PRELOAD}. */
  private static List<Path> files(boolean transports) {
    Path lib = Path.of(System.getProperty("weir.home", ""), "lib").toAbsolutePath();
    Path tap = lib.resolve("libweir_tap.so");
    return transports ? List.of(tap, lib.resolve("libweir_tap_ucx.so")) : List.of(tap);
  }

  /** Returns what to install, if the distribution was built without a library of the tap's. */
  public static Optional<String> whyMissing(boolean transports) {
    String advice =
        " is missing: the tap is built only on Linux, with a C compiler. Install gcc and libc's headers"
            + " (apt install gcc libc6-dev), and build Weir again with: mvn -Dquick -DskipTests package";
    return files(transports).stream().filter(not(Files::exists)).findFirst().map(it -> it + advice);
  }

  private static void copyAllTo(Path folder) throws IOException {
    try {
      Files.createDirectories(folder);
      for (Path file : files(/* transports= */ true)) {
        copy(file, folder);
      }
    } catch (AccessDeniedException e) {
      throw new IOException(
          "Cannot copy the tap to "
              + folder
              + ": permission denied. Run this as the folder's owner (in a"
              + " container, with --user or runAsUser), or give --copy-to a folder of your own.",
          e);
    } catch (FileAlreadyExistsException e) {
      throw new IOException(e.getFile() + " is not a folder. Give --copy-to a folder.", e);
    }
  }

  /** Renames into place, since writing over a library would crash the engines that have it. */
  private static void copy(Path file, Path folder) throws IOException {
    Path draft = Files.createTempFile(folder, ".weir", ".tmp");
    try {
      Files.write(draft, Files.readAllBytes(file));
      Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("r-xr-xr-x"));
      Files.move(draft, folder.resolve(file.getFileName()), ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
  }
}
