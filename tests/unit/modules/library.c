/* Built twice, to give two files that differ only in their function's name. */
int FUNCTION(int value);

int FUNCTION(int value)
{
    return value * 3 + 1;
}
