package io.weir.example.gateway;

import io.grpc.Server;
import io.grpc.ServerInterceptor;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.weir.core.Telemetry;
import io.weir.engine.aws.S3Meter;
import io.weir.engine.grpc.MeteredGrpc;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.concurrent.TimeUnit;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;

/** The application. The starter gives it a {@link Telemetry}, and each adapter takes one line. */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableAutoConfiguration
public final class Gateway {
  Gateway() {}

  /** Runs it until the process is told to stop. */
  public static void main(String[] args) {
    SpringApplication.run(Gateway.class, args);
  }

  @Bean
  S3Client store(Environment settings, Telemetry telemetry) {
    var keys =
        AwsBasicCredentials.create(
            settings.getRequiredProperty("gateway.access-key"),
            settings.getRequiredProperty("gateway.secret-key"));
    return S3Client.builder()
        .endpointOverride(URI.create(settings.getRequiredProperty("gateway.store")))
        .forcePathStyle(true)
        .region(Region.of(settings.getRequiredProperty("gateway.region")))
        .credentialsProvider(StaticCredentialsProvider.create(keys))
        .addPlugin(S3Meter.of(telemetry))
        .build();
  }

  /** Returns what stops the server, which Spring closes before the agent that it depends on. */
  @Bean
  AutoCloseable server(
      Environment settings,
      S3Client store,
      Telemetry telemetry,
      ObjectProvider<ServerInterceptor> interceptors)
      throws IOException {
    int port = settings.getRequiredProperty("gateway.port", Integer.class);
    var service =
        new ObjectService(store, settings.getRequiredProperty("gateway.bucket"), telemetry);
    var builder =
        NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), port))
            .addService(service);
    MeteredGrpc.server(builder, telemetry, MeteredGrpc::isServerError, ObjectService.GET);
    interceptors.forEach(
        builder::intercept); // Later ones run first, so the meter sees a tracer's span.
    Server server = builder.build().start();
    return () -> {
      server.shutdown().awaitTermination(20, TimeUnit.SECONDS);
      server.shutdownNow();
    };
  }
}
