/* The native methods of shop.Native. */
#include <jni.h>
#include <jvmti.h>

#include "../spin.h"

FRAME static void native_spin(double seconds)
{
    SPIN(seconds);
}

JNIEXPORT jdouble Java_shop_Native_threadSeconds(JNIEnv *env, jclass class)
{
    return thread_seconds();
}

JNIEXPORT void Java_shop_Native_hold(JNIEnv *env, jclass class, jdouble seconds)
{
    if (seconds == 0)
        return;
    (*env)->CallStaticVoidMethod(env, class,
                                 (*env)->GetStaticMethodID(env, class, "beforeHold", "()V"));
    native_spin(seconds);
    __asm__ volatile(""); /* keeps the call from becoming a jump */
}

JNIEXPORT jint Java_shop_Native_callBack(JNIEnv *env, jclass class, jobject operator, jint count)
{
    jmethodID method =
        (*env)->GetMethodID(env, (*env)->GetObjectClass(env, operator), "applyAsInt", "(I)I");
    jint sum = 0;
    for (jint i = 0; i < count && !(*env)->ExceptionCheck(env); i++)
        sum ^= (*env)->CallIntMethod(env, operator, method, i);
    return sum;
}

JNIEXPORT jint Java_shop_Native_mix(JNIEnv *env, jclass class, jint number)
{
    return number ^ number >> 3;
}

JNIEXPORT jint Java_shop_Native_redefine(JNIEnv *env, jclass class, jclass old, jbyteArray bytes)
{
    JavaVM *vm;
    jvmtiEnv *tool;
    (*env)->GetJavaVM(env, &vm);
    (*vm)->GetEnv(vm, (void **)&tool, JVMTI_VERSION_1_2);
    (*tool)->AddCapabilities(tool, &(jvmtiCapabilities){.can_redefine_classes = 1});
    jbyte *copy = (*env)->GetByteArrayElements(env, bytes, NULL);
    jvmtiClassDefinition definition = {old, (*env)->GetArrayLength(env, bytes), (void *)copy};
    jint error = (*tool)->RedefineClasses(tool, 1, &definition);
    (*env)->ReleaseByteArrayElements(env, bytes, copy, JNI_ABORT);
    return error;
}
