package io.weir.core.internal.host;

import io.weir.spi.ExporterProvider;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Loads one plugin, preferring its own jars so that two plugins may carry conflicting libraries.
 *
 * <p>A loader is kept for the JVM's life. A plugin's static state, such as a shared endpoint, is
 * then the same for every agent, and a native library is never loaded twice.
 */
public final class PluginLoader extends URLClassLoader {
  private static final Map<Path, PluginLoader> LOADERS = new ConcurrentHashMap<>();

  // The SPI must be the host's, and a second JNA would mean a second native context.
  private static final List<String> PARENT_FIRST =
      List.of(
          "java.", ExporterProvider.class.getPackageName() + ".", "io.weir.jna.", "com.sun.jna.");

  static {
    registerAsParallelCapable();
  }

  private PluginLoader(Path plugin, URL[] jars) {
    super("plugin " + plugin.getFileName(), jars, PluginLoader.class.getClassLoader());
  }

  /** Returns the plugins in a folder: its jars, and its subfolders that hold any. */
  public static List<Path> pluginsIn(Path folder) throws IOException {
    return entries(folder).stream()
        .filter(entry -> isJar(entry) || Files.isDirectory(entry))
        .toList();
  }

  /** Returns the loader of a jar or a folder of jars, or null for a folder with none. */
  public static @Nullable PluginLoader of(Path plugin) throws IOException {
    List<URL> urls = new ArrayList<>();
    for (Path jar : Files.isDirectory(plugin) ? entries(plugin) : List.of(plugin)) {
      if (isJar(jar)) {
        checkReadable(jar);
        urls.add(jar.toUri().toURL());
      }
    }
    return urls.isEmpty()
        ? null
        : LOADERS.computeIfAbsent(
            plugin.toRealPath(), path -> new PluginLoader(path, urls.toArray(URL[]::new)));
  }

  /** Hidden entries are passed over: Kubernetes mounts and macOS archives both add some. */
  private static List<Path> entries(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.filter(entry -> !nameOf(entry).startsWith(".")).sorted().toList();
    }
  }

  private static boolean isJar(Path file) {
    return nameOf(file).toLowerCase(Locale.ROOT).endsWith(".jar") && Files.isRegularFile(file);
  }

  private static String nameOf(Path file) {
    return String.valueOf(file.getFileName());
  }

  /** A URLClassLoader would skip a corrupt jar in silence. */
  private static void checkReadable(Path jar) throws IOException {
    try {
      new JarFile(jar.toFile()).close();
    } catch (IOException e) {
      throw new IOException(
          nameOf(jar) + " is not a readable jar (" + e.getMessage() + "). Copy it again.", e);
    }
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (PARENT_FIRST.stream().anyMatch(name::startsWith)) {
      return super.loadClass(name, resolve);
    }
    synchronized (getClassLoadingLock(name)) {
      try {
        Class<?> loaded = findLoadedClass(name);
        return loaded != null ? loaded : findClass(name);
      } catch (ClassNotFoundException e) {
        return super.loadClass(name, resolve);
      }
    }
  }

  @Override
  public @Nullable URL getResource(String name) {
    URL own = findResource(name);
    return own != null ? own : super.getResource(name);
  }

  @Override
  public Enumeration<URL> getResources(String name) throws IOException {
    List<URL> found = Collections.list(findResources(name));
    // The host's services would implement the host's copy of an interface, not the plugin's.
    if (!name.startsWith("META-INF/services/") && getParent() != null) {
      found.addAll(Collections.list(getParent().getResources(name)));
    }
    return Collections.enumeration(found);
  }
}
