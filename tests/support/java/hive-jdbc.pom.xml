<!-- Hive's JDBC driver in one jar, as tools load it. Newer ones need Java 21. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>querybeat.tests</groupId>
  <artifactId>hive-jdbc</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.hive</groupId><artifactId>hive-jdbc</artifactId><version>4.1.0</version><classifier>standalone</classifier>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
  </dependencies>
</project>
