package io.weir.jna;

import io.weir.spi.Text;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** Finds DOCA's libraries in the folders that the linker may not know. */
final class DocaFiles {
  static final String EXPORTER = "doca_telemetry_exporter";
  static final String COMMON = "doca_common";

  private DocaFiles() {}

  /** Returns the exporter library that a setting names: the file, or the one in the folder. */
  static Path named(Path setting) throws IOException {
    Path path = setting.toAbsolutePath();
    return (Files.isRegularFile(path) ? Optional.of(path) : in(path, EXPORTER))
        .orElseThrow(
            () ->
                new IOException(
                    "Found no library at %s. Set doca.library to %s or to the folder that holds it."
                        .formatted(Text.quote(path.toString()), fileName(EXPORTER))));
  }

  static String fileName(String library) {
    return "lib" + library + ".so";
  }

  /** Returns a library in a folder, under any version suffix. */
  static Optional<Path> in(Path folder, String library) {
    if (!Files.isDirectory(folder)) {
      return Optional.empty();
    }
    try (DirectoryStream<Path> files =
        Files.newDirectoryStream(folder, fileName(library) + "{,.[0-9]*}")) {
      // The shortest name is the link that the system prefers.
      return StreamSupport.stream(files.spliterator(), false)
          .filter(Files::isRegularFile)
          .min(Comparator.comparingInt(file -> file.toString().length()));
    } catch (IOException | DirectoryIteratorException unreadable) {
      return Optional.empty();
    }
  }

  /**
   * JNA's search would not do for these: it finds no versioned name in {@code LD_LIBRARY_PATH}, and
   * nothing in DOCA's own folder until {@code ldconfig} has run.
   */
  static Optional<Path> installed() {
    String searchPath = Objects.requireNonNullElse(System.getenv("LD_LIBRARY_PATH"), "");
    String cpu = System.getProperty("os.arch").replace("amd64", "x86_64");
    return Stream.concat(
            Arrays.stream(searchPath.split(":")).filter(folder -> folder.startsWith("/")),
            Stream.of("/opt/mellanox/doca/lib/" + cpu + "-linux-gnu", "/opt/mellanox/doca/lib64"))
        .flatMap(folder -> in(Path.of(folder), EXPORTER).stream())
        .findFirst();
  }
}
